/*
  With B = W A W = U S V^H and W the inverse root of the mass, the inverse is W V S^-1 U^H W. The sums that made A left
  an error of a few roundings in B, so a singular value of that size belongs to a null space. For a Hermitian matrix V
  stands in for U, which gives the inverse of |B|, and so a definite operator whatever A is.
*/
#include "method/multigrid/coarsest.h"
#include <petscblaslapack.h>
#include "dist/threads.h"

/* Every rank gets all of B, by columns, and after it W and W over the system's scale */
static PetscErrorCode Gather(const MICSystem *system, const PetscScalar mass[], PetscScalar B[])
{
  const PetscInt n = system->layout->N, first = system->layout->rstart;
  PetscScalar   *weight = B + n * n, *unscaled = weight + n, *val;
  PetscInt      *col;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(n, &col, n, &val));
  for (PetscInt i = 0; i < system->layout->n; i++) {
    const PetscInt length = MICRowsGet(&system->rows, i, col, val);

    for (PetscInt k = 0; k < length; k++) B[col[k] * n + first + i] = val[k];
    if (system->scale[i] == 0) continue;
    weight[first + i]   = 1 / PetscSqrtReal(PetscRealPart(mass[i]));
    unscaled[first + i] = weight[first + i] / system->scale[i];
  }
  PetscCall(PetscFree2(col, val));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, B, (PetscMPIInt)(n * (n + 2)), MPIU_SCALAR, MPIU_SUM, system->layout->comm));
  for (PetscInt j = 0; j < n; j++)
    for (PetscInt i = 0; i < n; i++) B[j * n + i] *= weight[i] * weight[j];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Overwrites B with U */
static PetscErrorCode Decompose(PetscBLASInt n, PetscScalar B[], PetscReal S[], PetscScalar VH[])
{
  PetscBLASInt size = 64 * n, info;
  PetscScalar *work;
  PetscReal   *realWork;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(size, &work, 5 * n, &realWork));
  PetscCall(MICBLASSerialize(PETSC_TRUE));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
#if defined(PETSC_USE_COMPLEX)
  PetscCallBLAS("LAPACKgesvd", LAPACKgesvd_("O", "S", &n, &n, B, &n, S, B, &n, VH, &n, work, &size, realWork, &info));
#else
  PetscCallBLAS("LAPACKgesvd", LAPACKgesvd_("O", "S", &n, &n, B, &n, S, B, &n, VH, &n, work, &size, &info));
#endif
  PetscCall(PetscFPTrapPop());
  PetscCall(MICBLASSerialize(PETSC_FALSE));
  PetscCall(PetscFree2(work, realWork));
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK's gesvd failed with code %d", (int)info);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICInvert(const MICSystem *system, const PetscScalar mass[], MICOperator *inverse, PetscReal *least)
{
  const PetscInt n = system->layout->N, own = system->layout->n, first = system->layout->rstart;
  const bool     hermitian = system->survey.hermitian;
  PetscInt      *start     = MICAllocate((size_t)own + 1, sizeof *start);
  MICSparse      dense     = {own, n, start, NULL, NULL};
  MICSource      how       = {.settings = system->settings};
  PetscScalar   *U, *VH;
  PetscReal     *S;
  MICRows        rows;

  PetscFunctionBegin;
  MICCheckMemory(start);
  for (PetscInt i = 0; i <= own; i++) start[i] = i * n;
  MICCheckMemory(MICSparseAllocateEntries(&dense));
  PetscCall(PetscCalloc3(n * (n + 2) + 1, &U, n * n, &VH, n, &S));
  const PetscScalar *weight = U + n * n, *unscaled = weight + n;
  PetscCall(Gather(system, mass, U));
  if (n) PetscCall(Decompose((PetscBLASInt)n, U, S, VH));
  *least = 1;
  for (PetscInt k = 0; k < n && S[k] > system->null; k++) *least = S[k];
  for (PetscInt k = 0; k < n; k++) S[k] = S[k] > system->null ? 1 / S[k] : hermitian;
  for (PetscInt i = first; i < first + own; i++)
    for (PetscInt j = 0; j < n; j++) {
      PetscScalar sum = 0;

      for (PetscInt k = 0; k < n; k++)
        sum += PetscConj(VH[i * n + k]) * (hermitian ? VH[j * n + k] : PetscConj(U[k * n + j])) * S[k];
      const PetscScalar left         = hermitian ? unscaled[i] : weight[i];
      dense.col[(i - first) * n + j] = j;
      dense.val[(i - first) * n + j] = sum * (left * unscaled[j]);
    }
  PetscCall(PetscFree3(U, VH, S));
  PetscCall(MICRowsCreate(system->layout, system->layout, &dense, &rows));
  how.settings.single = false;
  PetscCall(MICOperatorSet(&rows, &how, inverse));
  MICRowsDestroy(&rows);
  PetscFunctionReturn(PETSC_SUCCESS);
}
