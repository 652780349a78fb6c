#include "mat/view.h"
#include "mat/copy.h"
#include "mat/measure.h"

static PetscErrorCode GetReport(Mat A, MICReport *report)
{
  Mat blocks[2] = {A, NULL};

  PetscFunctionBegin;
  *report = (MICReport){0};
  if (MatIsParallelAIJ(A)) PetscCall(MatMPIAIJGetSeqAIJ(A, &blocks[0], &blocks[1], NULL));
  for (int b = 0; b < 2; b++) {
    const Mat_MICCSR *mic        = blocks[b] && MatIsMICCSR(blocks[b]) ? MatMICCSRData(blocks[b]) : NULL;
    MICReport         transposed = {0};

    if (!mic) continue;
    MICPackedAddReport(mic->copy[0].packed, report);
    MICPackedAddReport(mic->copy[1].packed, &transposed);
    report->info.memory += transposed.info.memory + MICColorsMemory(mic->colors);
    report->info.analyses += mic->analyses;
    report->info.refreshes += mic->refreshes;
    report->info.products += mic->products;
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
  MICReport report;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscAssertPointer(info, 2);
  PetscCheck(MatIsMICCSR(A), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "The matrix is not of type " MATMICCSR);
  PetscCall(GetReport(A, &report));
  *info = report.info;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICOrderView(MICOrderReason reason, PetscViewer viewer)
{
  static const char *const why[] = {[MIC_ORDER_FORCED]       = "as asked",
                                    [MIC_ORDER_FOR_NODES]    = "to bring alike rows together",
                                    [MIC_ORDER_FOR_LOCALITY] = "for locality"};

  return PetscViewerASCIIPrintf(viewer, "reordered inside the copy, %s\n", why[reason]);
}

PetscErrorCode MICReportView(MPI_Comm comm, const MICReport *report, PetscViewer viewer)
{
  const MatMICCSRInfo *info = &report->info;
  double sum[]  = {(double)info->tiles[MAT_MICCSR_FORMAT_ROWS], (double)info->tiles[MAT_MICCSR_FORMAT_SLICES],
                   (double)info->tiles[MAT_MICCSR_FORMAT_DIAGONALS], (double)info->tiles[MAT_MICCSR_FORMAT_BLOCKS],
                   info->memory};
  double most[] = {(double)info->threads, info->imbalance, info->isa, report->gathers, report->order};

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, PETSC_STATIC_ARRAY_LENGTH(sum), MPI_DOUBLE, MPI_SUM, comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, most, PETSC_STATIC_ARRAY_LENGTH(most), MPI_DOUBLE, MPI_MAX, comm));
  PetscCall(PetscViewerASCIIPrintf(viewer, "instruction set: %s, threads: %d, imbalance among threads: %.3f\n",
                                   MatMICCSRISAs[(int)most[2]], (int)most[0], most[1]));
  PetscCall(PetscViewerASCIIPrintf(viewer,
                                   "formats of the tiles: rows %.0f, slices %.0f, diagonals %.0f, blocks %.0f\n",
                                   sum[0], sum[1], sum[2], sum[3]));
  PetscCall(PetscViewerASCIIPrintf(viewer, "indexed loads: %s\n", most[3] > 0 ? "gather" : "scalar"));
  if (most[4] > 0) PetscCall(MICOrderView((MICOrderReason)most[4], viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "extra bytes: %.0f\n", sum[4]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Packs the matrix if no product has, so that there is something to show */
static PetscErrorCode ViewPacking(Mat A, PetscViewer viewer)
{
  Mat         blocks[2] = {A, A};
  MICPacked  *packed;
  MICReport   report;
  MatInfo     most, all;
  PetscMPIInt ranks;

  PetscFunctionBegin;
  PetscCall(MatMICCSRMeasure(A));
  if (MatIsParallelAIJ(A)) PetscCall(MatMICCSRGetBlocks(A, blocks));
  for (int b = 0; b < 2; b++) PetscCall(MatMICCSRPack(blocks[b], PETSC_FALSE, &packed));
  PetscCall(GetReport(A, &report));
  if (MatIsParallelAIJ(A)) PetscCall(PetscViewerASCIIPrintf(viewer, "subtype: " MATMPIMICCSR "\n"));
  PetscCall(MICReportView(PetscObjectComm((PetscObject)A), &report, viewer));
  const MICOptions *options = &MatMICCSRData(A)->options;
  if (MatMICCSRData(blocks[0])->borrowed)
    PetscCall(PetscViewerASCIIPrintf(viewer, "not packed, since the program owns the arrays and may write to them\n"));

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
