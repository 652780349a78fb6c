/* The iteration of KSPMICCG */
#pragma once

#include "ksp/problem.h"

#define MIC_CG_WORK 3 /* of the KSP's vectors */

typedef struct {
  MICProblem problem;
  PetscReal  radius;            /* of the trust region, or 0 */
  PetscReal  target, objective; /* x^H A x / 2 - x^H b, at which to stop if that is negative; and as it is */
  PetscReal *diagonal, *beside; /* Lanczos's tridiagonal matrix, if it is asked for */
  PetscInt   order;
} KSP_MICCG;

PetscErrorCode KSPMICCGIterate(KSP);
