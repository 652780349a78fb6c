/* One grid of type multilevel: a smoother, and the transfers to the next. All act on scaled vectors, as K does. */
#pragma once

#include "dist/transfer.h"
#include "method/lumping.h"
#include "method/smoother.h"

#define MC_CYCLE_VECTORS 4 /* in the work of a grid, for each column */

typedef struct {
  PetscLayout layout;
  PetscReal   entries;
  MCSmoother  smoother;
  MCWeighting weighting;
  MICOperator inverse; /* of K, in place of a smoother on the last grid if that is small */
  MICOperator exact;   /* sign K in full precision, if the cycle comes here twice */
  MICLumps    lumps;
  MCOrigin    origin;
  MICTransfer transfer;
  MICWork     work;
} MCGrid;

/* Each takes a grid that is zero or was set before, and reuses its packed patterns where they fit. */
PetscErrorCode MCGridSetSmoother(MCGrid *, const MCSystem *, const MCOptions *, PetscBool finest, MCFailure *);
PetscErrorCode MCGridSetExact(MCGrid *, const MCSystem *);
PetscErrorCode MCGridSetTranspose(MCGrid *, const MCGrid *general); /* all but the transfer */
PetscErrorCode MCGridDestroy(MCGrid *);
void           MCGridAddReport(const MCGrid *, MICReport *);
