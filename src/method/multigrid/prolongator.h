/*
  The state of a transfer whose prolongator P has, in row i, the fine modes in the columns of i's aggregate.

  With the two grids' scales, the restriction is coarse P^H fine^-1. The prolongation is its adjoint for a Hermitian
  matrix, and else P. A zero in the fine scale stays one. Both read the aggregates' own lists, so nothing is packed.
*/
#pragma once

#include "method/multigrid/transfer.h"

PetscErrorCode MICProlongatorCreate(const MICAggregates *, const MICStage *fine, const MICStage *coarse, void **state);
PetscErrorCode MICProlongatorRestrict(void *state, PetscBool transposed, const PetscScalar fine[],
                                      PetscScalar coarse[]);
PetscErrorCode MICProlongatorProlong(void *state, PetscBool transposed, PetscScalar alpha, PetscScalar coarse[],
                                     PetscScalar fine[]);
PetscErrorCode MICProlongatorPlace(void *state, MICPlacement *);
double         MICProlongatorBytes(const void *state);
PetscErrorCode MICProlongatorDestroy(void *state);
