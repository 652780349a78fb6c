/* Seeded properties of the preconditioner: linear, with an exact adjoint, positive definite, and reproducible */
#include "preconditioner.h"

static const char *const methods[] = {"grids 1",
                                      "type uniform",
                                      "type uniform levels 0",
                                      "weights neumann levels 3",
                                      "weights gmres levels 6",
                                      "weights smoother",
                                      "type pruned",
                                      "type pruned levels 2",
                                      "type pruned fill 7 depth 2 levels 0",
                                      "sum series levels 1",
                                      "type multilevel"};

typedef enum { GRAM, STENCIL, GENERAL, ELASTIC, EDGE, LARGE, MATRICES } Matrix;

/* The row sums of |C| are 1/2 but for rounding, which differs between partitions */
static PetscInt Edge(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  memcpy(col, (PetscInt[]){i, i - 10, i - 1, i + 1 < rows ? i + 1 : -1, i + 10 < rows ? i + 10 : -1}, 5 * sizeof *col);
  memcpy(val, (PetscScalar[]){0.76, -0.15, -0.04, -0.04, -0.15}, 5 * sizeof *val);
  return 5;
}

static PetscErrorCode Create(MPI_Comm comm, Matrix matrix, uint64_t seed, Mat *A)
{
  static const Shape shapes[] = {[STENCIL] = {"", SymmetricStencil, 9000, 9000, false},
                                 [GENERAL] = {"", GeneralStencil, 5000, 5000, true},
                                 [ELASTIC] = {"", Elastic, 3600, 3600, false},
                                 [EDGE]    = {"", Edge, 100, 100, false},
                                 [LARGE]   = {"", SymmetricStencil, 400000, 400000, false}};

  return matrix == GRAM ? CreateGram(comm, 2500, seed, A) : CreateShape(comm, &shapes[matrix], A);
}

static PetscErrorCode CheckMatrix(Matrix matrix)
{
  char options[128];
  Mat  A, whole = NULL;
  PC   pc;
  Vec  image;

  PetscFunctionBeginUser;
  PetscCall(Create(WORLD, matrix, 1, &A));
  if (PetscGlobalSize > 1) PetscCall(Create(PETSC_COMM_SELF, matrix, 1, &whole));
  for (int m = 0; m < COUNT(methods); m += matrix == LARGE ? COUNT(methods) - 1 : 1)
    for (int full = 0; full < 2 - (matrix == LARGE); full++) {
      PetscCall(PetscSNPrintf(options, sizeof options, "%s precision %s -mat_miccsr_threads 1", methods[m],
                              full ? "full" : "single"));
      Case("matrix %d, %s", matrix, options);
      PetscCall(CreatePC(A, options, &pc));
      PetscCall(ApplyToUniform(pc, 1, &image));
      if (matrix == LARGE) PetscCall(ExpectInView((PetscObject)pc, m ? "grid 3" : "wavefront"));
      else PetscCall(CheckLinear(pc, A, ROUNDING));
      if (whole) PetscCall(CheckRanks(whole, options, image, full ? 1e-10 : 1e-5));
      if (!full && (!whole || matrix == LARGE)) PetscCall(CheckThreads(A, options, image, whole ? 2 : 4));
      PetscCall(VecDestroy(&image));
      PetscCall(PCDestroy(&pc));
    }
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The preconditioner as a dense matrix must be Hermitian, and survive elimination with positive pivots */
static PetscErrorCode CheckDefinite(uint64_t seed, const char method[])
{
  const PetscInt n = 30 + (PetscInt)seed * 7 % 60 * (strstr(method, "multilevel") ? 5 : 1);
  Mat            A, M;
  PC             pc;
  PetscScalar   *m;
  PetscReal      skew = 0, least = 1;

  PetscFunctionBeginUser;
  Case("seed %d, %s is positive definite", (int)seed, method);
  PetscCall(CreateGram(PETSC_COMM_SELF, n, seed, &A));
  PetscCall(CreatePC(A, method, &pc));
  PetscCall(PCComputeOperator(pc, MATSEQDENSE, &M));
  PetscCall(MatDenseGetArray(M, &m));
  for (PetscInt k = 0; k < n * n; k++)
    skew = PetscMax(skew, PetscAbsScalar(m[k] - PetscConj(m[k % n * n + k / n])) /
                              PetscSqrtReal(PetscAbsScalar(m[k % n * (n + 1)] * m[k / n * (n + 1)])));
  for (PetscInt k = 0; k < n; k++) {
    least = PetscMin(least, PetscRealPart(m[k * (n + 1)]));
    for (PetscInt j = k + 1; j < n; j++)
      for (PetscInt i = k + 1; i < n; i++) m[j * n + i] -= m[k * n + i] * m[j * n + k] / m[k * (n + 1)];
  }
  Expect(skew <= 1e2 * ROUNDING && least > 0, "it is skew by %g, and has a pivot of %g", (double)skew, (double)least);
  PetscCall(MatDenseRestoreArray(M, &m));
  PetscCall(MatDestroy(&M));
  PetscCall(MatDestroy(&A));
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestPromises(void)
{
  static const char *const definite[] = {"type auto", "type uniform", "type pruned", "type pruned levels 2",
                                         "type multilevel"};

  PetscFunctionBeginUser;
  for (Matrix matrix = GRAM; matrix < MATRICES; matrix++) PetscCall(CheckMatrix(matrix));
  for (uint64_t seed = 0; seed < 12; seed++)
    for (int m = 0; m < COUNT(definite); m++)
      PetscCall(CheckDefinite(seed * 3 + (uint64_t)PetscGlobalRank, definite[m]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
