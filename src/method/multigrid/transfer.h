/* The interface of a transfer: how aggregates make a coarse grid, and how vectors get there and back */
#pragma once

#include "dist/offload/placement.h"
#include "method/modes.h"
#include "method/multigrid/aggregates.h"

/* A grid's matrix during the set-up, and what its rows stand for */
typedef struct {
  MICSystem    system;
  MICModes     modes;
  PetscScalar *mass; /* the finest diagonal in modulus, summed as the matrix is */
} MICStage;

/* All but the first and the last two are collective. A coarse grid has a row for each aggregate and mode. */
typedef struct {
  PetscBool (*suits)(const MICModes *);
  /* Gives the coarse matrix in that layout, and the coarse stage's modes and mass. The matrix may come filled, with
     the plain sums over the aggregates. It may overwrite the fine modes. */
  PetscErrorCode (*coarsen)(const MICAggregates *, MICStage *fine, PetscLayout, MICRows *matrix, MICStage *coarse);
  /* Once the coarse system is known. The aggregates outlive the state. */
  PetscErrorCode (*create)(const MICAggregates *, const MICStage *fine, const MICStage *coarse, void **state);
  /* Both act on vectors that are scaled as K's are. A coarse vector has room for all the slots. The second adds. */
  PetscErrorCode (*restriction)(void *state, PetscBool transposed, const PetscScalar fine[], PetscScalar coarse[]);
  PetscErrorCode (*prolongation)(void *state, PetscBool transposed, PetscScalar alpha, PetscScalar coarse[],
                                 PetscScalar fine[]);
  PetscErrorCode (*place)(void *state, MICPlacement *); /* both of those, unless they are transposed */
  double (*bytes)(const void *state);
  PetscErrorCode (*destroy)(void *state);
} MICTransfer;

const MICTransfer *MICTransferFor(const MICModes *); /* the first that suits */
