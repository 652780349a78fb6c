/* The next vectors of a Krylov basis, from the preconditioned operator of a KSP */
#pragma once

#include "dist/operator.h"
#include "ksp/problem.h"
#include "ksp/gmres/newton.h"

#define MIC_POWERS_WORK 3 /* of the KSP's vectors */

/* A snapshot of the matrix with a diagonal preconditioner multiplied in, on which a block of so many steps is one
 * wavefront, and may need one exchange */
PetscErrorCode KSPMICSetSnapshot(KSP, const MICProblem *, PetscInt steps, MICOperator *);
/* Writes count vectors after vector j. The snapshot may be NULL. With weights W the operator is W A M W^-1. */
PetscErrorCode KSPMICPowers(KSP, const MICProblem *, MICOperator snapshot, Vec weight, const MICNewton *,
                            const MICBasis *, int j, int count);
/* Whether the matrix's own copy takes another order, in which it beats a snapshot in the order of the basis */
PetscErrorCode KSPMICIsDisordered(const MICProblem *, bool *);
