/* MKL as a peer. It is loaded when the benchmark runs, so nothing needs it to build. */
#include <dlfcn.h>
#include "race.h"

/* From MKL's sparse BLAS, with 32-bit integers */
enum {
  NON_TRANSPOSE = 10,
  GENERAL       = 20,
  SYMMETRIC     = 21,
  TRIANGULAR    = 23,
  LOWER         = 40,
  UPPER         = 41,
  NON_UNIT      = 50,
  UNIT          = 51,
  AGGRESSIVE    = 81
};
typedef struct {
  int type, mode, diagonal;
} Description;

static struct {
  int (*create)(void **, int, int, int, const int *, const int *, const int *, const double *);
  int (*hint)(void *, int, Description, int);
  int (*solveHint)(void *, int, Description, int);
  int (*solve)(int, double, void *, Description, const double *, double *);
  int (*memoryHint)(void *, int);
  int (*optimize)(void *);
  int (*multiply)(int, double, void *, Description, const double *, double, double *);
  int (*square)(int, void *, void *, void **);
  int (*order)(void *);
  int (*destroy)(void *);
} mkl;

typedef struct {
  void       *matrix;
  Description description;
} Handle;

#define CallMKL(call) PetscCheck(!(call), PETSC_COMM_SELF, PETSC_ERR_LIB, "MKL failed in %s", #call)

static PetscErrorCode Load(void)
{
  const char *path = getenv("MKL_RT");

  PetscFunctionBeginUser;
  if (mkl.create || !path || !path[0] || sizeof(PetscInt) != sizeof(int) || PetscDefined(USE_COMPLEX) ||
      sizeof(PetscReal) != sizeof(double))
    PetscFunctionReturn(PETSC_SUCCESS);
  void *library = dlopen(path, RTLD_NOW);
  PetscCheck(library, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "%s", dlerror());
  *(void **)&mkl.create     = dlsym(library, "mkl_sparse_d_create_csr");
  *(void **)&mkl.hint       = dlsym(library, "mkl_sparse_set_mv_hint");
  *(void **)&mkl.solveHint  = dlsym(library, "mkl_sparse_set_sv_hint");
  *(void **)&mkl.solve      = dlsym(library, "mkl_sparse_d_trsv");
  *(void **)&mkl.memoryHint = dlsym(library, "mkl_sparse_set_memory_hint");
  *(void **)&mkl.optimize   = dlsym(library, "mkl_sparse_optimize");
  *(void **)&mkl.multiply   = dlsym(library, "mkl_sparse_d_mv");
  *(void **)&mkl.square     = dlsym(library, "mkl_sparse_spmm");
  *(void **)&mkl.order      = dlsym(library, "mkl_sparse_order");
  *(void **)&mkl.destroy    = dlsym(library, "mkl_sparse_destroy");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MKLCreate(Mat A, bool symmetric, bool optimize, void **handle)
{
  const PetscInt *start, *col;
  PetscScalar    *val;
  PetscInt        rows, cols;
  Handle         *h;

  PetscFunctionBeginUser;
  *handle = NULL;
  PetscCall(Load());
  if (!mkl.create) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetSize(A, &rows, &cols));
  PetscCall(MatSeqAIJGetCSRAndMemType(A, &start, &col, &val, NULL));
  PetscCall(PetscNew(&h));
  *handle        = h;
  h->description = (Description){symmetric ? SYMMETRIC : GENERAL, LOWER, NON_UNIT};
  CallMKL(mkl.create(&h->matrix, 0, (int)rows, (int)cols, (const int *)start, (const int *)start + 1, (const int *)col,
                     (const double *)val));
  if (!optimize) PetscFunctionReturn(PETSC_SUCCESS);
  CallMKL(mkl.hint(h->matrix, NON_TRANSPOSE, h->description, 100000));
  CallMKL(mkl.memoryHint(h->matrix, AGGRESSIVE));
  CallMKL(mkl.optimize(h->matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = A x + beta y */
PetscErrorCode MKLMultiply(void *handle, Vec x, PetscScalar beta, Vec y)
{
  const Handle      *h = handle;
  const PetscScalar *in;
  PetscScalar       *out;

  PetscFunctionBeginUser;
  PetscCall(VecGetArrayRead(x, &in));
  PetscCall(VecGetArray(y, &out));
  CallMKL(mkl.multiply(NON_TRANSPOSE, 1, h->matrix, h->description, (const double *)in, PetscRealPart(beta),
                       (double *)out));
  PetscCall(VecRestoreArray(y, &out));
  PetscCall(VecRestoreArrayRead(x, &in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MKLCreateTriangle(Mat T, bool upper, void **handle)
{
  PetscFunctionBeginUser;
  PetscCall(MKLCreate(T, false, false, handle));
  Handle *h = *handle;

  if (!h) PetscFunctionReturn(PETSC_SUCCESS);
  h->description = (Description){TRIANGULAR, upper ? UPPER : LOWER, upper ? NON_UNIT : UNIT};
  CallMKL(mkl.solveHint(h->matrix, NON_TRANSPOSE, h->description, 100000));
  CallMKL(mkl.memoryHint(h->matrix, AGGRESSIVE));
  CallMKL(mkl.optimize(h->matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MKLSolve(void *handle, Vec b, Vec x)
{
  const Handle      *h = handle;
  const PetscScalar *in;
  PetscScalar       *out;

  PetscFunctionBeginUser;
  PetscCall(VecGetArrayRead(b, &in));
  PetscCall(VecGetArray(x, &out));
  CallMKL(mkl.solve(NON_TRANSPOSE, 1, h->matrix, h->description, (const double *)in, (double *)out));
  PetscCall(VecRestoreArray(x, &out));
  PetscCall(VecRestoreArrayRead(b, &in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A A with sorted rows, which is thrown away */
PetscErrorCode MKLSquare(void *handle)
{
  const Handle *h = handle;
  void         *square;

  PetscFunctionBeginUser;
  CallMKL(mkl.square(NON_TRANSPOSE, h->matrix, h->matrix, &square));
  CallMKL(mkl.order(square));
  CallMKL(mkl.destroy(square));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MKLDestroy(void *handle)
{
  if (handle) mkl.destroy(((Handle *)handle)->matrix);
  (void)PetscFree(handle);
}
