/* What the drivers, the tests and the benchmark share. All is collective on PETSC_COMM_WORLD. */
#pragma once

#include <stdbool.h>
#include <petscmic.h>

#if PETSC_VERSION_LT(3, 19, 0)
#define PETSC_SUCCESS 0
#endif

/* files.c. Bad input is the user's to mend, so it ends the program with a line and status 1, and no stack trace. */
void           Refuse(const char format[], ...) __attribute__((noreturn, format(printf, 1, 2)));
PetscErrorCode RefuseErrors(PetscBool); /* while options are read, when every rank meets the same errors */
PetscErrorCode GetFileOption(const char name[], char path[PETSC_MAX_PATH_LEN]); /* empty if it is not given */
PetscErrorCode ReadMatrix(const char path[], Mat *aij);
PetscErrorCode ReadVector(const char path[], Vec);
PetscErrorCode CheckWritable(const char path[]);
PetscErrorCode WriteVector(const char path[], Vec);

/* problems.c */
PetscErrorCode GenerateMatrix(const char name[], PetscInt edge, Mat *aij);
PetscErrorCode MatrixFromOptions(PetscInt edge, Mat *aij);
PetscErrorCode TypeFromOptions(Mat *);
PetscErrorCode
AttachCoordinates(Mat *aij); /* those of -coordinates, as rigid-body modes; it may move rows among ranks */
PetscErrorCode SplitByNodes(PetscInt size, Mat *aij); /* sets the block size; the rows of each rank start at a node */
PetscErrorCode FillUniform(Vec, uint64_t seed);

/* scales.c. A few huge entries, as penalties make, must not set the scale of the whole problem. */
PetscErrorCode SuitsCG(Mat, PetscBool *);
PetscErrorCode UsualRowNorm(Mat, PetscReal *); /* to a power of two; NaN if an entry is not finite */
/* Sets x on the penalty rows and zeros the rest of it. Replaces b by its residual times a power of two. */
PetscErrorCode LiftPenalties(Mat, Vec b, Vec x, PetscReal *factor);
PetscErrorCode EliminatePenalties(Mat *aij); /* leaves the Schur complement of those rows */
PetscReal      SafeFactor(PetscReal size);   /* 1, or a power of two that keeps the size's square in range */

/* BoomerAMG as it is raced, under an options prefix */
#define BOOMER_OPTIONS(prefix)                                                                                         \
  prefix "pc_hypre_boomeramg_coarsen_type HMIS " prefix "pc_hypre_boomeramg_interp_type ext+i " prefix                 \
         "pc_hypre_boomeramg_P_max 4 " prefix "pc_hypre_boomeramg_agg_nl 1"

/* timed.c */
typedef struct {
  PetscInt           iterations;
  PetscReal          residual; /* true and relative */
  double             setUp, solve;
  KSPConvergedReason reason;
  PetscBool          converged;
} Outcome;
void           CheckAddressSpace(void); /* before PETSc starts */
double         Now(void);
double         ResidentBytes(void); /* of this rank; it also restarts the count of their peak */
double         PeakBytes(void);
PetscErrorCode CreateSolver(Mat, const char prefix[], KSPType, PCType, KSP *);
PetscErrorCode TimeSolve(KSP, Vec b, Vec x, Outcome *);
