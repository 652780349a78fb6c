/* The exact factorisations that PETSc may have, and what each would cost. No function here is collective. */
#pragma once

#include <petscmat.h>
#include "kernels/order/fill.h"
#include "ksp/work.h"

typedef enum { MIC_OWN_LU, MIC_CHOLMOD, MIC_MUMPS, MIC_SHARED_MUMPS, MIC_UMFPACK, MIC_PACKAGES } MICPackage;

/* What is known of a matrix */
typedef struct {
  MICSize   size;
  MICFill   fill;
  PetscBool counted;      /* for the order of minimum degree; else it is for the best order */
  PetscBool symmetric;    /* and real */
  PetscBool definite;     /* for all that is known; it may be negative */
  PetscBool fullDiagonal; /* with no zero */
} MICFacts;

typedef struct {
  double    analysis, numeric, solve; /* in work */
  double    bytes;                    /* on the rank that needs most */
  PetscBool dissects;                 /* the package is to look for a better order than minimum degree */
  PetscBool ownOrder; /* it takes none from us. Some versions of PETSc hand MUMPS the inverse of a given one. */
} MICQuote;

MatSolverType MICPackageName(MICPackage);
PetscBool     MICPackageExists(MICPackage);
PetscBool     MICPackageSuits(MICPackage, const MICFacts *);
PetscBool     MICPackageTakesCholesky(MICPackage, const MICFacts *);
MICQuote      MICPackageQuote(MICPackage, const MICFacts *);
double        MICCountWork(MICSize); /* of an order of minimum degree and its count of the fill, on one rank */
