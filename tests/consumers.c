/* Whatever takes an AIJ matrix takes ours, and does the same with it */
#include "check.h"

typedef enum { ANY, ONE_RANK, SEVERAL_RANKS, ONE_RANK_OR_INODES } Ranks;

#define DIRECT "-ksp_type preonly -pc_type "
#define BY     " -pc_factor_mat_solver_type "

static const struct {
  const char *options;
  Ranks       ranks;
} solvers[] = {
    {DIRECT "lu" BY "petsc", ONE_RANK},
    {DIRECT "cholesky" BY "petsc", ONE_RANK},
    {DIRECT "lu" BY "petsc -pc_factor_mat_ordering_type rcm", ONE_RANK},
#if defined(PETSC_HAVE_SUITESPARSE)
    {DIRECT "cholesky" BY "cholmod", ONE_RANK},
    {DIRECT "lu" BY "umfpack", ONE_RANK},
    {DIRECT "lu" BY "klu", ONE_RANK},
    {DIRECT "qr" BY "spqr", ONE_RANK},
#endif
#if defined(PETSC_HAVE_MUMPS)
    {DIRECT "lu" BY "mumps", ANY},
#endif
#if defined(PETSC_HAVE_MUMPS) && !defined(PETSC_USE_COMPLEX) /* it has no Hermitian factorisation */
    {DIRECT "cholesky" BY "mumps", ANY},
#endif
#if defined(PETSC_HAVE_SUPERLU)
    {DIRECT "lu" BY "superlu", ONE_RANK},
#endif
#if defined(PETSC_HAVE_SUPERLU_DIST)
    {DIRECT "lu" BY "superlu_dist", ANY},
#endif
#if defined(PETSC_HAVE_HYPRE) && !defined(PETSC_USE_COMPLEX)
    {"-pc_type hypre", ANY},
#endif
    {"-pc_type ilu -pc_factor_levels 1", ONE_RANK},
    {"-pc_type ilu -pc_factor_shift_type nonzero", ONE_RANK},
    {"-pc_type icc -ksp_type cg", ONE_RANK},
    {"-pc_type jacobi -pc_jacobi_type rowmax", ANY},
    {"-pc_type pbjacobi", ANY},
    {"-pc_type sor", ANY},
    {"-pc_type eisenstat", ONE_RANK_OR_INODES},
    {"-pc_type kaczmarz", ANY},
    {"-pc_type bjacobi -pc_bjacobi_local_blocks 2", ANY},
    {"-pc_type asm -pc_asm_overlap 2", ANY},
    {"-pc_type gasm", ANY},
    {"-pc_type gamg -ksp_type cg", ANY},
    {"-pc_type gamg -pc_gamg_threshold 0.05 -pc_gamg_reuse_interpolation 1", ANY},
    {"-pc_type gamg -mat_coarsen_type hem -pc_gamg_mat_coarsen_type hem -pc_gamg_aggressive_coarsening 0", ANY},
    {"-pc_type mg -pc_mg_galerkin both", ANY},
    {"-pc_type cp -ksp_type richardson -ksp_max_it 3", ONE_RANK},
#if !defined(PETSC_USE_COMPLEX)
    {"-pc_type gamg -pc_gamg_type classical -ksp_max_it 20", ANY},
#endif

#if defined(PETSC_HAVE_ML)
    {"-pc_type ml", ANY},
#endif
#if defined(PETSC_HAVE_HYPRE) && !defined(PETSC_USE_COMPLEX) && !defined(PETSC_USE_64BIT_INDICES)
    {"-pc_type hypre -pc_hypre_type parasails", ANY}, /* hypre refuses it with 64-bit indices, whatever the matrix */
#endif
#if defined(PETSC_HAVE_STRUMPACK)
    {DIRECT "lu" BY "strumpack", ANY},
#endif
#if defined(PETSC_HAVE_PASTIX)
    {DIRECT "lu" BY "pastix", ANY},
#endif
    {"-pc_type fieldsplit", ANY},
    {"-pc_type fieldsplit -pc_fieldsplit_type schur -pc_fieldsplit_0_fields 0,1 -pc_fieldsplit_1_fields 2 "
     "-pc_fieldsplit_schur_precondition selfp -fieldsplit_ksp_type preonly -fieldsplit_0_ksp_type preonly "
     "-fieldsplit_1_ksp_type preonly",
     ANY},
    {"-pc_type redundant", ANY},
    {"-pc_type redistribute -ksp_type preonly -redistribute_ksp_rtol 1e-9", ANY},
    {"-pc_type telescope -pc_telescope_reduction_factor 2 -telescope_pc_type jacobi -telescope_ksp_type preonly",
     SEVERAL_RANKS},
    {"-pc_type none -ksp_type bicg", ANY},
    {"-pc_type none -ksp_type lsqr -ksp_max_it 5", ANY},
};

static PetscErrorCode Solve(Mat A, Vec x, PetscInt *iterations)
{
  KSP       ksp;
  PC        pc;
  Vec       b;
  Mat       P;
  PetscBool mg, shifted;
  PetscInt  begin, end;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(x, &b));
  PetscCall(FillUniform(b, 1));
  PetscCall(KSPCreate(WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetTolerances(ksp, 1e-9, PETSC_DEFAULT, PETSC_DEFAULT, 200));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCMG, &mg));
  if (mg) { /* each three rows make one coarse unknown */
    PetscCall(MatGetOwnershipRange(A, &begin, &end));
    PetscCall(
        MatCreateAIJ(WORLD, end - begin, (end - begin) / 3, PETSC_DETERMINE, PETSC_DETERMINE, 1, NULL, 0, NULL, &P));
    for (PetscInt i = begin; i < end; i++) PetscCall(MatSetValue(P, i, i / 3, 1, INSERT_VALUES));
    PetscCall(Assemble(P));
    PetscCall(PCMGSetLevels(pc, 2, NULL));
    PetscCall(PCMGSetInterpolation(pc, 1, P));
    PetscCall(PCSetFromOptions(pc));
    PetscCall(MatDestroy(&P));
  }
  for (int round = 0; round < 2; round++) { /* the second set-up reuses the first */
    PetscCall(MatScale(A, round ? 0.5 : 2));
    PetscCall(KSPSolve(ksp, b, x));
  }
  PetscCall(KSPGetIterationNumber(ksp, iterations));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-pc_factor_shift_type", &shifted));
  if (shifted) PetscCall(ExpectInView((PetscObject)pc, "[NONZERO]"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSolvers(Mat twin[2], bool inodes)
{
  Vec      x[2];
  PetscInt iterations[2];

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(twin[0], &x[0], &x[1]));
  for (int s = 0; s < COUNT(solvers); s++) {
    if (solvers[s].ranks == (PetscGlobalSize > 1 ? ONE_RANK : SEVERAL_RANKS)) continue;
    if (solvers[s].ranks == ONE_RANK_OR_INODES && PetscGlobalSize > 1 && !inodes) continue;

    Case("%s", solvers[s].options);
    PetscCall(UseOptions("%s", solvers[s].options));
    for (int k = 0; k < 2; k++) PetscCall(Solve(twin[k], x[k], &iterations[k]));
    Expect(iterations[0] > 0 && PetscAbsInt(iterations[0] - iterations[1]) <= 1, "%d iterations, and AIJ has %d",
           (int)iterations[1], (int)iterations[0]);
    PetscCall(ExpectClose(x[1], x[0], 1e-6, "the solution"));
  }
  PetscCall(UseOptions("%s", ""));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&x[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef enum { ORDERING, COLORING, PARTITIONING, ADJACENCY } Analysis;

static PetscErrorCode Analyse(Mat A, Analysis analysis, const char type[], IS *result)
{
  IS              columns, *sets;
  MatColoring     coloring;
  ISColoring      colors;
  MatPartitioning partitioning;

  PetscFunctionBeginUser;
  if (analysis == ORDERING) {
    PetscCall(MatGetOrdering(A, type, result, &columns));
    PetscCall(ISDestroy(&columns));
  } else if (analysis == COLORING) {
    PetscCall(MatColoringCreate(A, &coloring));
    PetscCall(MatColoringSetType(coloring, type));
    PetscCall(MatColoringSetWeightType(coloring, MAT_COLORING_WEIGHT_LEXICAL));
    PetscCall(MatColoringApply(coloring, &colors));
    PetscCall(ISColoringGetIS(colors, PETSC_USE_POINTER, NULL, &sets));
    PetscCall(ISDuplicate(sets[1], result));
    PetscCall(ISColoringDestroy(&colors));
    PetscCall(MatColoringDestroy(&coloring));
  } else if (analysis == ADJACENCY) { /* what ParMETIS and its kin read; their results vary from call to call */
    const PetscInt *start, *next;
    PetscInt        n;
    PetscBool       done;
    Mat             graph;

    PetscCall(MatConvert(A, type, MAT_INITIAL_MATRIX, &graph));
    PetscCall(MatGetRowIJ(graph, 0, PETSC_FALSE, PETSC_FALSE, &n, &start, &next, &done));
    PetscCall(ISCreateGeneral(WORLD, start[n], next, PETSC_COPY_VALUES, result));
    PetscCall(MatRestoreRowIJ(graph, 0, PETSC_FALSE, PETSC_FALSE, &n, &start, &next, &done));
    PetscCall(MatDestroy(&graph));
  } else {
    PetscCall(MatPartitioningCreate(WORLD, &partitioning));
    PetscCall(MatPartitioningSetAdjacency(partitioning, A));
    PetscCall(MatPartitioningSetType(partitioning, type));
    PetscCall(MatPartitioningApply(partitioning, result));
    PetscCall(MatPartitioningDestroy(&partitioning));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckGraphs(Mat twin[2])
{
  static const struct {
    Analysis    analysis;
    const char *type;
  } table[] = {
      {ORDERING, MATORDERINGNATURAL}, {ORDERING, MATORDERINGND}, {ORDERING, MATORDERINGRCM},
      {ORDERING, MATORDERINGQMD},     {COLORING, MATCOLORINGSL}, {COLORING, MATCOLORINGLF},
      {COLORING, MATCOLORINGGREEDY},  {COLORING, MATCOLORINGJP}, {PARTITIONING, MATPARTITIONINGAVERAGE},
      {ADJACENCY, MATMPIADJ},
  };
  IS        result[2];
  PetscBool same;

  PetscFunctionBeginUser;
  for (int t = 0; t < COUNT(table); t++) {
    Case("graph algorithm %s", table[t].type);
    for (int k = 0; k < 2; k++) PetscCall(Analyse(twin[k], table[t].analysis, table[t].type, &result[k]));
    PetscCall(ISEqualUnsorted(result[0], result[1], &same));
    Expect(same && IsOurs(twin[1]), "the result is not AIJ's");
    for (int k = 0; k < 2; k++) PetscCall(ISDestroy(&result[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestConsumers(void)
{
  Mat twin[2], local[2];

  PetscFunctionBeginUser;
  for (int blocked = 0; blocked < 2; blocked++) {
    PetscCall(CreateSquare(blocked ? Elastic : SymmetricStencil, 1260, &twin[0]));
    if (!blocked) PetscCall(MatSetBlockSize(twin[0], 3));
    PetscCall(MatSetOption(twin[0], MAT_SPD, PETSC_TRUE));
    PetscCall(MatSetOption(twin[0], MAT_HERMITIAN, PETSC_TRUE));
    PetscCall(MatSetOption(twin[0], MAT_SPD_ETERNAL, PETSC_TRUE));
    PetscCall(MatSetOption(twin[0], MAT_SYMMETRY_ETERNAL, PETSC_TRUE));
    PetscCall(CreateOurs(twin[0], &twin[1]));
    PetscCall(CheckSolvers(twin, blocked));
    PetscCall(CheckGraphs(twin));
    Case("the local rows");
    for (int k = 0; k < 2; k++) PetscCall(MatAIJGetLocalMat(twin[k], &local[k]));
    PetscCall(ExpectSameProducts(local[1], local[0]));
    for (int k = 0; k < 2; k++) {
      PetscCall(MatDestroy(&local[k]));
      PetscCall(MatDestroy(&twin[k]));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
