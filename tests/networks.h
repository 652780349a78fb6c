/* Matrices that are assembled link by link, and solves that are judged against plain AIJ */
#pragma once

#include "check.h"

/* Every rank makes all the calls, and keeps the entries of its own rows. Repeated entries add up. */
PetscErrorCode NetworkBegin(MPI_Comm, PetscInt rows, PetscInt node);
void           NetworkAdd(PetscInt i, PetscInt j, PetscScalar);
void           NetworkLink(PetscInt i, PetscInt j, PetscReal conductance);
PetscErrorCode NetworkEnd(Mat *aij);

/* Five points on a square, with a conductance for each link. Its first line may be tied to the ground. */
typedef PetscReal Conductor(PetscInt edge, PetscInt i, PetscInt j);
PetscErrorCode    NetworkSquare(PetscInt edge, Conductor *, bool grounded); /* leaves the network open */

PetscReal Noise(uint64_t key); /* in [0, 1) */

typedef struct {
  KSPConvergedReason reason;
  PetscInt           iterations;
  PetscReal          residual, scaled, error; /* true and relative; the second with each row over its sum of moduli */
} Judgement;

/* With PETSc's default norms and a tolerance of 1e-8, unless the options say otherwise */
PetscErrorCode CreateDefaultSolver(Mat, const char options[], KSP *);
/* Solves for b, or if that is NULL for the product with the wanted solution; or with a random one */
PetscErrorCode SolveAndJudge(KSP, Vec b, Vec wanted, Judgement *);
PetscErrorCode SolveOnce(Mat, const char options[], const char words[], Judgement *); /* words of the view, or NULL */
