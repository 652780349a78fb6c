#include "method/polynomial/hessenberg.h"
#include <petscblaslapack.h>

#define WORK 8 /* scalars, and reals, for each row */

/* One allocation holds the square and LAPACK's work */
static PetscErrorCode CopySquare(PetscInt n, const PetscScalar H[], PetscInt ld, PetscScalar **copy, PetscScalar **work,
                                 PetscReal **realWork)
{
  PetscFunctionBegin;
  PetscCall(PetscCalloc3(n * n, copy, (WORK + 1) * n, work, (WORK + 1) * n, realWork));
  for (PetscInt j = 0; j < n; j++) PetscCall(PetscArraycpy(*copy + j * n, H + j * ld, PetscMin(n, j + 2)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHessenbergEigenvalues(PetscInt order, const PetscScalar H[], PetscInt ld, const PetscScalar extra[],
                                        PetscReal real[], PetscReal imaginary[])
{
  PetscBLASInt n = (PetscBLASInt)order, one = 1, size = WORK * n, info;
  PetscScalar *copy, *work, none;
  PetscReal   *realWork;

  PetscFunctionBegin;
  PetscCall(CopySquare(n, H, ld, &copy, &work, &realWork));
  for (int i = 0; extra && i < n; i++) copy[(n - 1) * n + i] += extra[i];
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
#if defined(PETSC_USE_COMPLEX)
  PetscScalar *value = work + size;

  PetscCallBLAS("LAPACKgeev",
                LAPACKgeev_("N", "N", &n, copy, &n, value, &none, &one, &none, &one, work, &size, realWork, &info));
  for (int i = 0; i < n; i++) {
    real[i]      = PetscRealPart(value[i]);
    imaginary[i] = PetscImaginaryPart(value[i]);
  }
#else
  PetscCallBLAS("LAPACKgeev",
                LAPACKgeev_("N", "N", &n, copy, &n, real, imaginary, &none, &one, &none, &one, work, &size, &info));
#endif
  PetscCall(PetscFPTrapPop());
  PetscCall(PetscFree3(copy, work, realWork));
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK's geev failed with code %d", (int)info);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHessenbergExtremes(PetscInt order, const PetscScalar H[], PetscInt ld, PetscReal *most,
                                     PetscReal *least)
{
  PetscBLASInt n = (PetscBLASInt)order, one = 1, size = WORK * n, info;
  PetscScalar *copy, *work, none;
  PetscReal   *realWork;

  PetscFunctionBegin;
  PetscCall(CopySquare(n, H, ld, &copy, &work, &realWork));
  PetscReal *value = realWork + size;

  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
#if defined(PETSC_USE_COMPLEX)
  PetscCallBLAS("LAPACKgesvd", LAPACKgesvd_("N", "N", &n, &n, copy, &n, value, &none, &one, &none, &one, work, &size,
                                            realWork, &info));
#else
  PetscCallBLAS("LAPACKgesvd",
                LAPACKgesvd_("N", "N", &n, &n, copy, &n, value, &none, &one, &none, &one, work, &size, &info));
#endif
  PetscCall(PetscFPTrapPop());
  *most  = value[0];
  *least = value[n - 1];
  PetscCall(PetscFree3(copy, work, realWork));
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK's gesvd failed with code %d", (int)info);
  PetscFunctionReturn(PETSC_SUCCESS);
}
