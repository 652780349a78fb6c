/*
  The interface of a base: the simple preconditioner B = sign right left that a polynomial stands on.

  A Hermitian base has two halves, so that the preconditioned operator K = sign left A right is Hermitian too. Any other
  has a left half alone, and its transpose a right one. With a polynomial p the whole is M = sign right p(K) left.
  On a grid the vectors are scaled already, so that A is the folded snapshot there.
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
  /* Optional: makes halves for the system with its scale taken in, as a grid has it */
  PetscErrorCode (*addHalves)(MICBase *, const MICSystem *, const MICOptions *, MICFailure *);
  /* Optional: makes the data of the transposed base, whose halves have changed places */
  PetscErrorCode (*setTranspose)(MICBase *, const MICBase *of);
  /* Optional: updates with a half that is applied. It need not give their dot products. */
  PetscErrorCode (*apply)(MICBase *, MICHalf, int count, const MICUpdate[]);
  /* Optional: the estimate is done, so the left half may take in the right one, which leaves M as it is */
  void (*makeWhole)(MICBase *);
  /* Optional: puts the halves that are applied on a device. Only a factor has none. */
  PetscErrorCode (*place)(MICBase *, MICPlacement *);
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
  PetscReal         shift; /* by so many times itself the diagonal had to be raised for them */

  /* A half has a scale outside, which joins another pass, and a part that is applied inside. Either may be missing. */
  const PetscScalar *scale[2];
  PetscBool          applied[2];
  PetscScalar       *ownScale;

  /* A is a snapshot, or with diagonal halves the program's own matrix. A folded snapshot has the scales in it, and no
   * diagonal. */
  MICOperator matrix;
  PetscBool   folded, transposed;
  Mat         live;
  Vec         liveIn, liveOut;
  MICWork     between;
};

/* Makes it a base of this kind for the system, with no halves yet. If the kind is the same, the data and the snapshot
   stay, for their patterns to serve again. */
PetscErrorCode MICBaseStart(MICBase *, const MICBaseOps *, const MICSystem *);
PetscErrorCode MICBaseSetKind(MICBase *, const MICBaseOps *); /* likewise, but only the halves that are applied go */
PetscErrorCode MICBaseSetScale(MICBase *, const MICSystem *); /* the system's, on the sides that its form has */
PetscErrorCode MICBaseFold(MICBase *, const MICSystem *, PetscInt steps); /* that will follow each other, or 0 */
PetscErrorCode MICBaseSetLive(MICBase *, Mat);
PetscErrorCode MICBaseDropMatrix(MICBase *);                      /* for a constant polynomial */
PetscErrorCode MICBaseSetTranspose(MICBase *, const MICBase *of); /* which must outlive it */
PetscErrorCode MICBasePlace(MICBase *, MICPlacement *);
PetscErrorCode MICBaseDestroy(MICBase *);
void           MICBaseAddInfo(const MICBase *, MatMICCSRInfo *);

/* Updates with K as their matrix; the first term of each must be its x, and none has dot products. The second makes
   them in turn, as
   MICOperatorApplySteps() does, and overwrites them. */
PetscErrorCode MICBaseMultiply(MICBase *, int count, const MICUpdate[]);
PetscErrorCode MICBaseMultiplySteps(MICBase *, PetscInt steps, MICUpdate[]);
PetscErrorCode MICBaseMultiplyStored(MICBase *, int count,
                                     const MICUpdate[]); /* K without the halves that are applied */

/* Whether a polynomial with these options takes a product, in its estimate or its steps */
static inline PetscBool MICBaseNeedsMatrix(const MICOptions *o)
{
  return (PetscBool)(o->degree ||
                     (o->weights != PC_MONTECARLO_WEIGHTS_AUTO && o->weights != PC_MONTECARLO_WEIGHTS_NEUMANN));
}

static inline PetscBool MICBaseIsApplied(const MICBase *base)
{
  return (PetscBool)(base->applied[MIC_LEFT] || base->applied[MIC_RIGHT]);
}
