/*
  The device packs what the other ranks need, and goes on to the inner product. Meanwhile the host exchanges the halo
  and sums the outer part, which the device then adds.

  Reference: Yang and Lu, Optimizing HPCG on Tianhe-2.
*/
#include "dist/offload/split.h"
#include "kernels/packed/apply.h"
#include "kernels/packed/unpack.h"

/* The rows that a product with the block reads or changes */
static PetscErrorCode PlaceOuter(MICPlacement *placement, const MICPacked *remote, MICBorder *outer)
{
  MICSparse rows;

  PetscFunctionBegin;
  MICCheckMemory(MICPackedUnpack(remote, &rows));
  PetscInt *mark = rows.start;

  for (PetscInt i = 0; i < rows.rows; i++) mark[i] = rows.start[i + 1] > rows.start[i];
  for (PetscInt r = 0; remote->rowMap && r < remote->source.csr.rows; r++) mark[remote->rowMap[r]] = 1;
  PetscCall(MICBorderPlace(placement, 0, rows.rows, mark, 1, outer));
  MICSparseFree(&rows);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICSplitPlace(MICPlacement *placement, const MICPacked *local, MICPacked *remote, const MICGhosts *halo,
                             MICSplit *split)
{
  const MICSettings *settings = &local->source.settings;
  MICSparse          rows;

  PetscFunctionBegin;
  PetscCall(MICSplitDestroy(split));
  split->remote = remote;
  split->halo   = halo;
  PetscCall(MICBorderPlaceSent(placement, halo->sf, local->source.csr.cols, 1, &split->sent));
  if (placement->obstacle) PetscFunctionReturn(PETSC_SUCCESS);
  if (remote) PetscCall(PlaceOuter(placement, remote, &split->outer));
  MICCheckMemory(MICPackedUnpack(local, &rows));
  PetscCall(MICDeviceMatrixPlace(placement, &rows, (MICDeviceFormat){.narrow = settings->single}, settings->threads,
                                 &split->inner));
  MICSparseFree(&rows);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The host's copy of y is out of date by then, and holds the outer sums */
PetscErrorCode MICSplitApply(MICSplit *split, const MICUpdate *u, const MICSpan span[MIC_UPDATE_OPERANDS])
{
  PetscFunctionBegin;
  PetscCall(MICBorderReadBegin(&split->sent, u->x));
  PetscCall(MICDeviceMatrixApply(&split->inner, u, span));
  PetscCall(MICBorderReadEnd(&split->sent, u->x));
  PetscCall(MICGhostsFetchBegin(split->halo, u->x, 0));
  PetscCall(MICGhostsFetchEnd(split->halo, u->x, 0));
  if (!split->outer.count) PetscFunctionReturn(PETSC_SUCCESS);
  const MICUpdate outer = {
      .x = MICGhostValues(split->halo, 0), .y = u->y, .alpha = 1, .add = split->remote->rowMap ? u->y : NULL};

  MICBorderZero(&split->outer, u->y);
  MICPackedApply(split->remote, 1, &outer);
  PetscCall(MICBorderWrite(&split->outer, (MICUpdate){.y = u->y, .alpha = u->alpha, .scale = u->scale, .add = u->y}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICSplitDestroy(MICSplit *split)
{
  PetscFunctionBegin;
  PetscCall(MICBorderDestroy(&split->sent));
  PetscCall(MICBorderDestroy(&split->outer));
  *split = (MICSplit){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
