/* What the drivers, the tests and the benchmark share. All is collective on PETSC_COMM_WORLD. */
#pragma once

#include <petscmic.h>

#if PETSC_VERSION_LT(3, 19, 0)
#define PETSC_SUCCESS 0
#endif

/* files.c. Bad input is the user's to mend, so it ends the program with a line and status 1, and no stack trace. */
void           Refuse(const char format[], ...) __attribute__((noreturn, format(printf, 1, 2)));
PetscErrorCode ReadMatrix(const char path[], Mat *aij);
PetscErrorCode ReadVector(const char path[], Vec);
PetscErrorCode CheckWritable(const char path[]);
PetscErrorCode WriteVector(const char path[], Vec);

/* problems.c */
PetscErrorCode GenerateMatrix(const char name[], PetscInt edge, Mat *aij);
PetscErrorCode MatrixFromOptions(PetscInt edge, Mat *aij);
PetscErrorCode TypeFromOptions(Mat *);
PetscErrorCode FillUniform(Vec, uint64_t seed);
PetscErrorCode SuitsCG(Mat, PetscBool *);

/* timed.c */
typedef struct {
  PetscInt           iterations;
  PetscReal          residual; /* true and relative */
  double             setUp, solve;
  KSPConvergedReason reason;
  PetscBool          converged;
} Outcome;
double         Now(void);
PetscErrorCode CreateSolver(Mat, const char prefix[], KSPType, PCType, KSP *);
PetscErrorCode TimeSolve(KSP, Vec b, Vec x, Outcome *);
