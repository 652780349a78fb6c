#include "dist/info.h"

const char *const MatMICCSRISAs[] = {"auto", "avx512", "avx2", "portable", "MatMICCSRISA", "MAT_MICCSR_ISA_", NULL};

PetscErrorCode MICOrderView(MatMICCSROrder reason, PetscViewer viewer)
{
  static const char *const why[] = {[MAT_MICCSR_ORDER_FORCED]       = "as asked",
                                    [MAT_MICCSR_ORDER_FOR_NODES]    = "to bring alike rows together",
                                    [MAT_MICCSR_ORDER_FOR_LOCALITY] = "for locality"};

  return PetscViewerASCIIPrintf(viewer, "reordered inside the copy, %s\n", why[reason]);
}

PetscErrorCode MICInfoView(MPI_Comm comm, const MatMICCSRInfo *info, PetscViewer viewer)
{

  double sum[]  = {(double)info->tiles[MAT_MICCSR_FORMAT_ROWS], (double)info->tiles[MAT_MICCSR_FORMAT_SLICES],
                   (double)info->tiles[MAT_MICCSR_FORMAT_DIAGONALS], (double)info->tiles[MAT_MICCSR_FORMAT_BLOCKS],
                   info->memory};
  double most[] = {(double)info->threads, info->imbalance, info->isa, info->gathers, info->order};

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, PETSC_STATIC_ARRAY_LENGTH(sum), MPI_DOUBLE, MPI_SUM, comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, most, PETSC_STATIC_ARRAY_LENGTH(most), MPI_DOUBLE, MPI_MAX, comm));
  PetscCall(PetscViewerASCIIPrintf(viewer, "instruction set: %s, threads: %d, imbalance among threads: %.3f\n",
                                   MatMICCSRISAs[(int)most[2]], (int)most[0], PetscMax(1, most[1])));
  if (sum[0] + sum[1] + sum[2] + sum[3] > 0)
    PetscCall(PetscViewerASCIIPrintf(viewer,
                                     "formats of the tiles: rows %.0f, slices %.0f, diagonals %.0f, blocks %.0f\n",
                                     sum[0], sum[1], sum[2], sum[3]));
  PetscCall(PetscViewerASCIIPrintf(viewer, "indexed loads: %s\n", most[3] > 0 ? "gather" : "scalar"));
  if (most[4] > 0) PetscCall(MICOrderView((MatMICCSROrder)most[4], viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "extra bytes: %.0f\n", sum[4]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
