/* The exact factorisation of a matrix by whichever package suits it and fits, and its price beforehand. Collective. */
#pragma once

#include "ksp/exact/factor.h"

/* How well the fill is known. Each step costs more than the last. */
typedef enum { MIC_BOUNDED, MIC_FORECAST, MIC_ANALYSED } MICKnowledge;

/* It starts as zeros */
typedef struct {
  MatSolverType only;       /* the package that the program has named, or NULL */
  PetscBool     indefinite; /* or singular, as the caller knows */
  PetscBool     lasting;    /* its values have had several solves, and so are likely to have very many */
  PetscBool     yields;     /* the caller has PETSc's own LU at hand, so that is never computed here; */
  PetscBool     yielded;    /* and it was the cheapest */
  Mat           P;          /* not referenced */
  MICFacts      facts;
  MICKnowledge  knowledge;
  unsigned      failed;        /* a bit for each package */
  double        room[2];       /* for one rank that works alone, and for each if all do */
  char          obstacle[160]; /* what has last kept a package from serving */

  PetscObjectId    id; /* of the matrix that the rest is for, */
  PetscObjectState state;
  uint64_t         pattern;
  Mat              aij, *whole; /* P, and on several ranks a copy that the first holds */
  IS               all, order;
  VecScatter       gather;
  Vec              b, x;

  MICFactor factor;   /* on the ranks that hold it; its other fields are the same on all */
  PetscBool analysed; /* by its package */
} MICExact;

/* Notes the matrix, at no cost. Its factor stays that of the old values until it is computed again. */
void MICExactSetMatrix(MICExact *, Mat P, MICSize);
/* What is still to pay for a factor that will serve so many solves. Returns false if none is to be had. */
PetscBool      MICExactQuote(const MICExact *, double solves, MICQuote *);
PetscErrorCode MICExactExamine(MICExact *, double solves, double *work); /* takes the next step in knowledge */
/* Tries the cheapest package. If that fails, the next call tries another. */
PetscErrorCode MICExactCompute(MICExact *, double solves, PetscBool *done, double *work);
PetscErrorCode MICExactRelease(MICExact *);                                 /* frees the factor */
PetscErrorCode MICExactReject(MICExact *, const char why[]);                /* the factor, and with it its package */
void           MICExactExplain(const MICExact *, char text[], size_t size); /* why none is to be had */

PetscErrorCode MICExactSolve(MICExact *, PetscBool transpose, Vec b, Vec x);
PetscErrorCode MICExactDestroy(MICExact *);

static inline bool MICExactIsGathered(const MICExact *e)
{
  return e->facts.size.ranks > 1 && e->factor.package != MIC_SHARED_MUMPS;
}
