/* The polynomials that make a block of Krylov vectors with no reductions between them */
#pragma once

#include "ksp/gmres/basis.h"

/* v_(i+1) = ((A - shift_i) v_i + pair_i v_(i-1)) / scale */
typedef struct {
  PetscScalar shift[MIC_BLOCK];
  PetscReal   pair[MIC_BLOCK], scale;
} MICNewton;

#define MIC_MONOMIALS ((MICNewton){.scale = 1})

/* From the Ritz values of the first n steps of Arnoldi's process, with n at most MIC_BLOCK */
PetscErrorCode MICNewtonCreate(int n, const PetscScalar H[], int ld, MICNewton *);
/* Step i, given vectors i - 1, i and i + 1. Its x is v_i. */
MICUpdate MICNewtonStep(const MICNewton *, int i, const PetscScalar before[], const PetscScalar v[],
                        PetscScalar next[]);
