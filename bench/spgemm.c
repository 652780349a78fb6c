/* A A against PETSc, GraphBLAS and MKL, all with sorted output; or, with -galerkin, P^T A P with GAMG's prolongator */
#include <GraphBLAS.h>
#include "race.h"

#define CallGraphBLAS(call)                                                                                            \
  PetscCheck((call) == GrB_SUCCESS, PETSC_COMM_SELF, PETSC_ERR_LIB, "GraphBLAS failed in %s", #call)

static PetscErrorCode Square(Runner *r)
{
  PetscFunctionBeginUser;
  PetscCall(MatMatMult(r->A, r->A, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &r->C));
  PetscCall(MatDestroy(&r->C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Gram(Runner *r)
{
  PetscFunctionBeginUser;
  PetscCall(MatProductCreate(r->A, r->A, NULL, &r->C));
  PetscCall(MatProductSetType(r->C, MATPRODUCT_AtB));
  if (r->peer) PetscCall(MatProductSetAlgorithm(r->C, r->peer));
  PetscCall(MatProductSetFromOptions(r->C));
  PetscCall(MatProductSymbolic(r->C));
  PetscCall(MatProductNumeric(r->C));
  PetscCall(MatDestroy(&r->C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GalerkinAgain(Runner *r)
{
  return MatPtAP(r->A, r->B, r->C ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, 2.0, &r->C);
}

static PetscErrorCode Galerkin(Runner *r)
{
  PetscFunctionBeginUser;
  PetscCall(GalerkinAgain(r));
  PetscCall(MatDestroy(&r->C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether ordering the rows for locality would pay: its cost, and the matrix that it gives */
static PetscErrorCode Order(Runner *r)
{
  IS rows, cols;

  PetscFunctionBeginUser;
  PetscCall(MatGetOrdering(r->A, MATORDERINGRCM, &rows, &cols));
  if (!r->C) PetscCall(MatPermute(r->A, rows, cols, &r->C));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&cols));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SquareMKL(Runner *r)
{
  return MKLSquare(r->peer);
}

static PetscErrorCode SquareGraphBLAS(Runner *r)
{
  GrB_Matrix C;
  GrB_Index  n;

  PetscFunctionBeginUser;
  CallGraphBLAS(GrB_Matrix_nrows(&n, r->peer));
  CallGraphBLAS(GrB_Matrix_new(&C, GrB_FP64, n, n));
  CallGraphBLAS(GrB_mxm(C, NULL, NULL, GrB_PLUS_TIMES_SEMIRING_FP64, r->peer, r->peer, NULL));
  CallGraphBLAS(GrB_Matrix_wait(C, GrB_MATERIALIZE)); /* sorts the rows */
  CallGraphBLAS(GrB_Matrix_free(&C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateGraphBLAS(Mat A, GrB_Matrix *G)
{
  const PetscInt *start, *col;
  PetscScalar    *val;
  PetscInt        n;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &n, NULL));
  PetscCall(MatSeqAIJGetCSRAndMemType(A, &start, &col, &val, NULL));
  CallGraphBLAS(GrB_init(GrB_NONBLOCKING));
  CallGraphBLAS(GrB_Matrix_new(G, GrB_FP64, (GrB_Index)n, (GrB_Index)n));
  for (PetscInt i = 0; i < n; i++)
    for (PetscInt k = start[i]; k < start[i + 1]; k++)
      CallGraphBLAS(GrB_Matrix_setElement_FP64(*G, PetscRealPart(val[k]), (GrB_Index)i, (GrB_Index)col[k]));
  CallGraphBLAS(GrB_Matrix_wait(*G, GrB_MATERIALIZE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateProlongator(Mat A, Mat *P)
{
  PC       pc;
  PetscInt levels;

  PetscFunctionBeginUser;
  PetscCall(PCCreate(WORLD, &pc));
  PetscCall(PCSetType(pc, PCGAMG));
  PetscCall(PCSetOperators(pc, A, A));
  PetscCall(PCSetFromOptions(pc));
  PetscCall(PCGAMGSetNlevels(pc, 3));
  PetscCall(PCSetUp(pc));
  PetscCall(PCMGGetLevels(pc, &levels));
  PetscCall(PCMGGetInterpolation(pc, levels - 1, P));
  PetscCall(PetscObjectReference((PetscObject)*P));
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Mat        aij, ours, P = NULL;
  GrB_Matrix G        = NULL;
  void      *handle   = NULL;
  PetscBool  galerkin = PETSC_FALSE, gram = PETSC_FALSE;
  Runner     runner[9];
  int        n = 0;

  PetscFunctionBeginUser;
  PetscCall(Begin(&argc, &argv, &aij));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-galerkin", &galerkin, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-gram", &gram, NULL));
  PetscCall(AttachCoordinates(&aij));
  PetscCall(MatConvert(aij, MATMICCSR, MAT_INITIAL_MATRIX, &ours));
  if (galerkin) PetscCall(CreateProlongator(aij, &P));
  for (int k = 0; k < 2; k++) {
    runner[n]           = (Runner){k ? "miccsr" : "aij", galerkin ? Galerkin : Square, k ? ours : aij, .B = P};
    const double before = ResidentBytes();
    PetscCall(runner[n].run(&runner[n]));
    double peak = PeakBytes() - before;

    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPI_DOUBLE, MPI_SUM, WORLD));
    PetscCall(Record(runner[n++].name, "peak", peak));
  }
  if (galerkin) {
    runner[n++] = (Runner){"aij again", GalerkinAgain, aij, .B = P};
    runner[n++] = (Runner){"miccsr again", GalerkinAgain, ours, .B = P};
  } else {
    PetscCall(CreateGraphBLAS(aij, &G));
    PetscCall(MKLCreate(aij, false, false, &handle));
    runner[n++] = (Runner){"graphblas", SquareGraphBLAS, .peer = G};
    if (handle) runner[n++] = (Runner){"mkl", SquareMKL, .peer = handle};
  }
  if (gram) {
    runner[n] = (Runner){"ordering", Order, .A = aij};
    PetscCall(Order(&runner[n]));
    PetscCall(MatConvert(runner[n].C, MATMICCSR, MAT_INPLACE_MATRIX, &runner[n].C));
    runner[n + 1] = (Runner){"miccsr ordered", Square, .A = runner[n].C};
    n += 2;
    runner[n++] = (Runner){"miccsr transposing", Gram, .A = ours};
    runner[n++] = (Runner){"aij transposing", Gram, aij, .peer = "at*b"};
    runner[n++] = (Runner){"aij outer product", Gram, aij, .peer = "outerproduct"};
  }
  PetscCall(Race(n, runner));
  for (int k = 0; k < n; k++) PetscCall(MatDestroy(&runner[k].C));
  if (G) CallGraphBLAS(GrB_Matrix_free(&G));
  MKLDestroy(handle);
  PetscCall(MatDestroy(&P));
  PetscCall(MatDestroy(&ours));
  PetscCall(MatDestroy(&aij));
  PetscCall(PetscFinalize());
  return 0;
}
