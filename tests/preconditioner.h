/* What the suites of the preconditioner share */
#pragma once

#include "check.h"

/* A preconditioner that is set up, with options given without their common prefix as in "type pruned levels 2" */
PetscErrorCode CreatePC(Mat, const char options[], PC *);
PetscErrorCode UsePCOptions(const char before[], const char options[]);

/* A new vector, the preconditioner's image of that which FillUniform() gives for the seed */
PetscErrorCode ApplyToUniform(PC, uint64_t seed, Vec *);

/* The promises: linear with an exact transpose, the same bits on threads, and the same operator on ranks */
PetscErrorCode CheckLinear(PC, Mat, PetscReal ofColumns); /* the tolerance for PCMatApply() */
PetscErrorCode CheckThreads(Mat, const char options[], Vec image, int mostThreads);
PetscErrorCode CheckRanks(Mat whole, const char options[], Vec image, PetscReal tolerance);

/* A solver of that type with this preconditioner, which stops on the true residual where it can */
PetscErrorCode CreateKSP(Mat, KSPType, const char options[], KSP *, PC *);
/* It must reach a true residual of 1e-8 for a consistent right-hand side, within Cap() of the counted iterations */
PetscErrorCode ExpectSolve(KSP, int counted, PetscInt *iterations);
