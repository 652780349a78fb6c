#include "mat/view.h"
#include "dist/info.h"
#include "kernels/packed/pack.h"
#include "mat/copy.h"
#include "mat/measure.h"

static PetscErrorCode GatherInfo(Mat A, MatMICCSRInfo *info)
{
  Mat blocks[2] = {A, NULL};

  PetscFunctionBegin;
  *info = (MatMICCSRInfo){0};
  if (MatIsParallelAIJ(A)) PetscCall(MatMPIAIJGetSeqAIJ(A, &blocks[0], &blocks[1], NULL));
  for (int b = 0; b < 2; b++) {
    const Mat_MICCSR *mic        = blocks[b] && MatIsMICCSR(blocks[b]) ? MatMICCSRData(blocks[b]) : NULL;
    MatMICCSRInfo     transposed = {0};

    if (!mic) continue;
    MICPackedAddInfo(mic->copy[0].packed, info);
    MICPackedAddInfo(mic->copy[1].packed, &transposed);
    info->memory += transposed.memory + MICColorsMemory(mic->colors);
    info->analyses += mic->analyses;
    info->refreshes += mic->refreshes;
    info->products += mic->products;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatMICCSRGetInfo - Describes this rank's packed copy of a `MATMICCSR` matrix

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. info - the description, which is all zero before the first product

  Level: advanced

.seealso: `MATMICCSR`, `MatMICCSRInfo`, `MatView()`
@*/
PetscErrorCode MatMICCSRGetInfo(Mat A, MatMICCSRInfo *info)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscAssertPointer(info, 2);
  PetscCheck(MatIsMICCSR(A), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "The matrix is not of type " MATMICCSR);
  PetscCall(GatherInfo(A, info));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Packs the matrix if no product has, so that there is something to show */
static PetscErrorCode ViewPacking(Mat A, PetscViewer viewer)
{
  Mat           blocks[2] = {A, A};
  MICPacked    *packed;
  MatMICCSRInfo info;
  MatInfo       most, all;
  PetscMPIInt   ranks;

  PetscFunctionBegin;
  PetscCall(MatMICCSRMeasure(A));
  if (MatIsParallelAIJ(A)) PetscCall(MatMICCSRGetBlocks(A, blocks));
  for (int b = 0; b < 2; b++) PetscCall(MatMICCSRPack(blocks[b], PETSC_FALSE, &packed));
  PetscCall(GatherInfo(A, &info));
  if (!strcmp(((PetscObject)A)->type_name, MatPlainName(A)))
    PetscCall(PetscViewerASCIIPrintf(viewer, "subtype: %s\n", MatIsParallelAIJ(A) ? MATMPIMICCSR : MATSEQMICCSR));
  PetscCall(MICInfoView(PetscObjectComm((PetscObject)A), &info, viewer));
  const MICMatOptions *options = &MatMICCSRData(A)->options;
  if (MatMICCSRData(blocks[0])->borrowed)
    PetscCall(PetscViewerASCIIPrintf(viewer, "not packed, since the program owns the arrays and may write to them\n"));
  if (options->device) {
    MICDevice device;

    PetscCall(MICDeviceGet(PetscObjectComm((PetscObject)A), options->device, &device));
    PetscCall(PetscViewerASCIIPrintf(
        viewer, "device: %s, for solves by " KSPMICCG ", " KSPMICGMRES " or " KSPMICAUTO "\n", MICDeviceName(device)));
  }
  if (options->sor == MAT_MICCSR_SOR_MULTICOLOR) PetscCall(PetscViewerASCIIPrintf(viewer, "SOR is multicolor\n"));
  if (options->transfer && options->format == MAT_MICCSR_FORMAT_AUTO && options->expectedProducts == PETSC_DECIDE)
    PetscCall(PetscViewerASCIIPrintf(viewer,
                                     "not packed, as the P of a PtAP; -mat_miccsr_expected_products overrides that\n"));
  if (!MatIsParallelAIJ(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)A), &ranks));
  PetscCall(MatGetInfo(A, MAT_GLOBAL_MAX, &most));
  PetscCall(MatGetInfo(A, MAT_GLOBAL_SUM, &all));
  PetscCall(PetscViewerASCIIPrintf(viewer, "imbalance among ranks: %.3f\n",
                                   all.nz_used > 0 ? most.nz_used * ranks / all.nz_used : 1.0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatView_MICCSR(Mat A, PetscViewer viewer)
{
  PetscViewerFormat format;
  PetscBool         ascii;

  PetscFunctionBegin;
  PetscCall(MatMICCSRBase(A)->view(A, viewer));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  PetscCall(PetscViewerGetFormat(viewer, &format));
  if (ascii && (format == PETSC_VIEWER_ASCII_INFO || format == PETSC_VIEWER_ASCII_INFO_DETAIL) && MatIsMICCSR(A) &&
      A->assembled && !A->factortype && !A->structure_only)
    PetscCall(ViewPacking(A, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
