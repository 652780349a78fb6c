#include "mat/measure.h"
#include "mat/offload.h"
#include "mat/subclass.h"

#define TRIALS 5

/* The slowest rank's best time for a product, so that all ranks choose alike */
static PetscErrorCode Time(Mat A, Vec x, Vec y, double *best)
{
  PetscFunctionBegin;
  *best = PETSC_MAX_REAL;
  for (int trial = 0; trial <= TRIALS; trial++) { /* the first packs */
    const double begin = MPI_Wtime();

    PetscUseTypeMethod(A, mult, x, y);
    const double time = MPI_Wtime() - begin;
    *best             = PetscMin(*best, time);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, best, 1, MPI_DOUBLE, MPI_MAX, PetscObjectComm((PetscObject)A)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRMeasure(Mat A)
{
  const char     *prefix = ((PetscObject)A)->prefix ? ((PetscObject)A)->prefix : "";
  Mat_MICCSR     *mic;
  MatMICCSRFormat fastest = MAT_MICCSR_FORMAT_AUTO;
  double          time[MAT_MICCSR_FORMAT_BLOCKS + 1];
  Vec             x, y;

  PetscFunctionBegin;
  PetscCall(MatMICCSRGetData(A, &mic));
  if (mic->options.device) PetscCall(MatMICCSRFindDevice(A));
  if (mic->options.tune != MAT_MICCSR_TUNE_MEASURE || mic->options.format != MAT_MICCSR_FORMAT_AUTO)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMICCSRSetTune(A, MAT_MICCSR_TUNE_MODEL));
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecSet(x, 1));
  for (MatMICCSRFormat format = MAT_MICCSR_FORMAT_AUTO; format <= MAT_MICCSR_FORMAT_BLOCKS; format++) {
    PetscCall(MatMICCSRSetFormat(A, format));
    PetscCall(Time(A, x, y, &time[format]));
    PetscCall(PetscInfo(A, "A product in format %s takes %g s\n", MatMICCSRFormats[format], time[format]));
    if (time[format] < time[fastest]) fastest = format;
  }
  PetscCall(MatMICCSRSetFormat(A, fastest));
  PetscCall(PetscPrintf(PetscObjectComm((PetscObject)A),
                        MATMICCSR ": measured a %" PetscInt_FMT " x %" PetscInt_FMT
                                  " matrix; replay with -%smat_miccsr_tune model -%smat_miccsr_format %s\n",
                        A->rmap->N, A->cmap->N, prefix, prefix, MatMICCSRFormats[fastest]));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}
