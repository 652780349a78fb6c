/* One package's factor of an AIJ matrix. Its failure is no error. All is collective on the matrix. */
#pragma once

#include "ksp/exact/packages.h"

/* It starts as zeros */
typedef struct {
  Mat         F;
  MICPackage  package;
  PetscBool   cholesky;
  PetscReal   sign;       /* of the matrix that was factored */
  PetscBool   cramped;    /* it has failed for lack of slack */
  PetscInt    nullPivots; /* as far as the package tells */
  double      bytes;      /* that the numeric phase will take on one rank, or 0 if the package does not tell */
  MICFill     fill;       /* likewise */
  const char *failure;    /* of the last phase, or NULL */
} MICFactor;

/* For a struct that holds no factor. Without an order the package finds its own. The slack is MUMPS's room for delayed
 * pivots, in percent. */
PetscErrorCode MICFactorAnalyse(MICFactor *, MICPackage, Mat, const MICFacts *, IS order, PetscInt slack);
PetscErrorCode MICFactorCompute(MICFactor *, Mat); /* for the values that the matrix now has */
PetscErrorCode MICFactorSolve(const MICFactor *, PetscBool transpose, Vec b, Vec x);
PetscErrorCode MICFactorMatSolve(const MICFactor *, Mat B, Mat X);
PetscErrorCode MICFactorDestroy(MICFactor *);
