/* One grid of multigrid: an operator, a smoother, and the transfer to the next. All act on scaled vectors, as K does.
 */
#pragma once

#include "method/multigrid/coarsening.h"
#include "method/multigrid/transfer.h"
#include "method/polynomial/smoother.h"

#define MIC_CYCLE_VECTORS 4 /* in the work of a grid, for each column */

typedef struct {
  PetscLayout        layout;
  PetscInt           room; /* of a vector here: its own rows, and those of the other slots of the grid above */
  PetscReal          entries;
  MICSmoother        smoother;
  MICWeighting       weighting;
  MICOperator        inverse; /* of K, in place of a smoother on the last grid if that is small */
  MICOperator        exact;   /* sign K in full precision, if the cycle comes here twice */
  MICAggregates      aggregates;
  MICOrigin          origin;
  const MICTransfer *transfer; /* NULL on the last grid */
  void              *transferState;
  PetscBool          transposed; /* so it has borrowed that state */
  MICWork            work;
} MICGrid;

/* Each takes a grid that is zero or was set before, and reuses its packed patterns where they fit. */
PetscErrorCode MICGridSetMatrix(MICGrid *, const MICSystem *, const MICBaseOps *); /* for a smoother on that base */
PetscErrorCode MICGridSetSmoother(MICGrid *, const MICSystem *, const MICBaseOps *, const MICOptions *,
                                  PetscBool finest, MICFailure *);
PetscErrorCode MICGridSetExact(MICGrid *, const MICSystem *);
PetscErrorCode MICGridSetTranspose(MICGrid *, const MICGrid *of); /* which must outlive it */
PetscErrorCode MICGridDropTransfer(MICGrid *);
PetscErrorCode MICGridDestroy(MICGrid *);
void           MICGridAddInfo(const MICGrid *, MatMICCSRInfo *);
