/* One grid of multigrid: an operator, a smoother, and the transfer to the next. All act on scaled vectors, as K does.
 */
#pragma once

#include "method/multigrid/coarsening.h"
#include "method/multigrid/transfer.h"
#include "method/polynomial/smoother.h"

#define MIC_CYCLE_VECTORS 4 /* in the work of a grid, for each column */

/* What all ranks know of a grid, even those that have no part in it. It travels as bytes. */
typedef struct {
  PetscInt            rows, steps;   /* the second of its smoother */
  PetscReal           entries, cost; /* the second of that smoother's base */
  PCMonteCarloWeights weights;
  int                 ranks, haloDepth;
  bool                solved, twice;  /* exactly; and visited so */
  char                coarsening[32]; /* empty on the last grid */
} MICGridFacts;

typedef struct {
  MICGridFacts  facts;
  PetscLayout   layout; /* NULL on a rank that has no part in it */
  PetscMPIInt   stride; /* it lives on every so-manyth rank of the grid above. From 2 on it owns its communicator. */
  PetscInt      room;   /* of a vector here: its own rows, and those of the other slots of the grid above */
  MICSmoother   smoother;
  MICOperator   inverse; /* of K, in place of a smoother on the last grid if that is small */
  MICOperator   exact;   /* sign K in full precision, if the cycle comes here twice */
  MICAggregates aggregates;
  MICOrigin     origin;
  const MICTransfer *transfer; /* NULL on the last grid */
  void              *transferState;
  PetscBool          transposed; /* so it has borrowed that state */
  MICWork            work;
} MICGrid;

/* Each takes a grid that is zero or was set before, and reuses its packed patterns where they fit. */
PetscErrorCode MICGridSetLayout(MICGrid *, PetscLayout onRanksAbove, PetscMPIInt stride); /* which must be as before */
PetscErrorCode MICGridSetMatrix(MICGrid *, const MICSystem *, const MICBaseOps *, const MICOptions *, PetscBool finest);
PetscErrorCode MICGridSetSmoother(MICGrid *, const MICSystem *, const MICBaseOps *, const MICOptions *,
                                  PetscBool finest, MICFailure *);
PetscErrorCode MICGridSetExact(MICGrid *, const MICSystem *);
PetscErrorCode MICGridSetTranspose(MICGrid *, const MICGrid *of); /* which must outlive it */
PetscErrorCode MICGridPlace(MICGrid *, MICPlacement *);           /* but for its vectors */
PetscErrorCode MICGridDropTransfer(MICGrid *);
PetscErrorCode MICGridDestroy(MICGrid *);
void           MICGridAddInfo(const MICGrid *, MatMICCSRInfo *);
