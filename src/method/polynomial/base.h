/*
  The interface of a base: the simple preconditioner B = sign right left that a polynomial stands on.

  A Hermitian base has two halves, so that the preconditioned operator K = sign left A right is Hermitian too. Any other
  has a left half alone, and its transpose a right one. With a polynomial p the whole is M = sign right p(K) left.
*/
#pragma once

#include "dist/operator.h"
#include "dist/vectors.h"
#include "method/method.h"

typedef enum { MIC_LEFT, MIC_RIGHT } MICHalf;

typedef struct MICBase MICBase;

/* All are collective, but for addInfo. Those that are marked may be NULL. */
typedef struct MICBaseOps {
  size_t size; /* of its data, which start as zeros */
  /* Calls MICBaseStart(), makes the halves, and sets the matrix if the candidate has a degree or weights to estimate */
  PetscErrorCode (*setUp)(MICBase *, const MICTask *, MICOutcome *);
  /* Optional: makes the data of the transposed base, whose halves have changed places */
  PetscErrorCode (*setTranspose)(MICBase *, const MICBase *of);
  /* Optional: updates with a half that is applied. It need not give their dot products. */
  PetscErrorCode (*apply)(MICBase *, MICHalf, int count, const MICUpdate[]);
  /* Optional: the polynomial has come out constant, so B is all that is needed */
  PetscErrorCode (*dropMatrix)(MICBase *, const MICSystem *);
  void (*addInfo)(const MICBase *, MatMICCSRInfo *);    /* optional */
  PetscErrorCode (*view)(const MICBase *, PetscViewer); /* optional */
  PetscErrorCode (*destroy)(MICBase *);                 /* optional: what its data hold */
} MICBaseOps;

/* It starts as zeros */
struct MICBase {
  const MICBaseOps *ops;
  void             *data;
  PetscLayout       layout;
  MICSettings       settings;
  PetscBool         hermitian;
  PetscReal         sign;
  PetscInt         *index; /* the system's, if it has any */
  PetscReal         cost;  /* of both halves, in products with the matrix */

  /* A diagonal half is given as a scale, which joins another pass. One that is neither is the identity. */
  PetscBool          applied[2];
  const PetscScalar *scale[2];

  /* A is a snapshot, or with diagonal halves the program's own matrix. A folded snapshot holds sign (K - I). */
  MICOperator matrix;
  PetscBool   folded, transposed;
  Mat         live;
  Vec         liveIn, liveOut;
  MICWork     between;
};

/* Makes it a base of this kind for the system, with no halves yet. If the kind is the same, the data and the snapshot
   stay, for their patterns to serve again. */
PetscErrorCode MICBaseStart(MICBase *, const MICBaseOps *, const MICSystem *);
PetscErrorCode MICBaseSetLive(MICBase *, Mat);
PetscErrorCode MICBaseSetTranspose(MICBase *, const MICBase *of); /* which must outlive it */
PetscErrorCode MICBaseDestroy(MICBase *);
void           MICBaseAddInfo(const MICBase *, MatMICCSRInfo *);

/* Updates with K as their matrix; the first term of each must be its x. The second makes them in turn, as
   MICOperatorApplySteps() does, and overwrites them. */
PetscErrorCode MICBaseMultiply(MICBase *, int count, const MICUpdate[]);
PetscErrorCode MICBaseMultiplySteps(MICBase *, PetscInt steps, MICUpdate[]);
