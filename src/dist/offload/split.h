/* An operator whose inner part, the rank's own columns, is on a device. The outer part stays with the host. */
#pragma once

#include "dist/exchange.h"
#include "dist/offload/border.h"
#include "dist/offload/matrix.h"
#include "kernels/formats/packed.h"

/* It starts as zeros */
typedef struct {
  MICDeviceMatrix  inner;
  MICBorder        sent, outer; /* the entries of x that other ranks need, and the rows that need theirs */
  MICPacked       *remote;      /* these two are the operator's */
  const MICGhosts *halo;
} MICSplit;

/* The first two are collective. The second takes an update whose vectors have been brought to the device. */
PetscErrorCode MICSplitPlace(MICPlacement *, const MICPacked *local, MICPacked *remote, const MICGhosts *, MICSplit *);
PetscErrorCode MICSplitApply(MICSplit *, const MICUpdate *, const MICSpan[MIC_UPDATE_OPERANDS]);
PetscErrorCode MICSplitDestroy(MICSplit *);
