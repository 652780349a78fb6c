/* A matrix together with a base, D^-1 or a factor. The levels are a polynomial p in their product, the core K. */
#pragma once

#include "dist/operator.h"
#include "dist/vectors.h"
#include "method/survey.h"

/* M = sign out post p(K) pre in, where in and out are diagonal, and each of the four may be absent */
typedef struct {
  PetscLayout        layout;
  MICSettings        settings;
  PetscBool          hermitian;
  PetscReal          sign;
  const PetscScalar *in, *out;
  MICOperator        pre, post;

  /* K is sign times the product of the chain, from first to last, plus I if it is hollow; or sign left live right */
  MICOperator        chain[3];
  int                links;
  PetscBool          hollow, transposed;
  Mat                live;
  const PetscScalar *left, *right;

  /* What the fields above point to */
  PetscScalar *scale;
  PetscInt    *name; /* the system's, if it has any */
  MICOperator  matrix, factor, cofactor;
  Vec          liveIn, liveOut;
  MICWork      between;
} MCCore;

/* Each takes a core that is zero or was set before, and reuses its packed patterns where they fit */
PetscErrorCode MCCoreSetDiagonal(MCCore *, const MCSystem *); /* only the base, which is all that Jacobi needs */
PetscErrorCode MCCoreSetLive(MCCore *, const MCSystem *);     /* through the products of the program's own matrix */
PetscErrorCode MCCoreSetScaled(MCCore *, const MCSystem *);   /* a snapshot of the scaled matrix */
PetscErrorCode MCCoreSetBare(MCCore *, const MCSystem *);     /* the same without in and out, for scaled vectors */
/* The base is the factor B, or G^H G for a Hermitian system. Without levels there is no need for K. */
PetscErrorCode MCCoreSetFactored(MCCore *, const MCSystem *, const MICRows *factor, PetscBool levels);
PetscErrorCode MCCoreSetTranspose(MCCore *, const MCCore *general);
PetscErrorCode MCCoreDestroy(MCCore *);

/* Updates with K as their matrix; the first term of each must be its x. The second makes them in turn, as
   MICOperatorApplyLevels() does, and overwrites them. */
PetscErrorCode MCCoreApply(MCCore *, int count, const MICUpdate[]);
PetscErrorCode MCCoreApplyLevels(MCCore *, PetscInt levels, MICUpdate[]);
void           MCCoreAddReport(const MCCore *, MICReport *);
