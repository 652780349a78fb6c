/* What only many ranks need: deep halos, with AIJ or a depth of 1 as the oracle, and grids on their own communicators
 */
#include "meshes.h"
#include "preconditioner.h"
#include "dist/operator.h"
#include "dist/vectors.h"
#include "method/multigrid/aggregates.h"

#define STEPS 7

static PetscInt reach;

/* Links to one side reach far, and have no mirror images */
static PetscInt Lopsided(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const PetscInt offset[] = {0, -1, 2, reach - i % 3};
  uint64_t       seed     = (uint64_t)i;

  for (int k = 0; k < COUNT(offset); k++) {
    col[k] = i + offset[k] < rows ? i + offset[k] : -1;
    val[k] = k ? DrawScalar(&seed) / 4 : 1;
  }
  return COUNT(offset);
}

/* Of every four ranks one has no rows, and one so few that the halos reach past it */
static PetscErrorCode CreateUneven(PetscInt large, Mat *A)
{
  const PetscInt share[] = {large, 5, large / 2, 0}, n = share[PetscGlobalRank % 4];
  PetscInt       rows, first;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(WORLD, n, n, PETSC_DETERMINE, PETSC_DETERMINE, PetscMin(n, 4), NULL, 4, NULL, A));
  PetscCall(MatGetSize(*A, &rows, NULL));
  PetscCall(MatGetOwnershipRange(*A, &first, NULL));
  for (PetscInt i = first; i < first + n; i++) {
    PetscInt    col[4];
    PetscScalar val[4];

    PetscCall(MatSetValues(*A, 1, &i, Lopsided(rows, rows, i, col, val), col, val, INSERT_VALUES));
  }
  PetscCall(Assemble(*A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* z' = A z / 2 + h / 4 - z_before / 8, in the place of z_before. The second run has the trial of the wavefront. */
static PetscErrorCode CheckRecurrence(MICOperator op, Mat A, bool transposed)
{
  enum { NOW, BEFORE, SOURCE, VECTORS };
  MICWork   work = {0};
  MICUpdate u[STEPS];
  Vec       like, *v, got;
  PetscInt  n;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &like, NULL));
  PetscCall(VecDuplicateVecs(like, VECTORS, &v));
  PetscCall(VecGetLocalSize(like, &n));
  PetscCall(MICWorkReserve(&work, n, VECTORS));
  for (int steps = STEPS; steps > 0; steps -= 2) {
    for (int k = 0; k < VECTORS; k++) {
      PetscCall(VecPlaceArray(like, MICWorkVector(&work, k)));
      PetscCall(FillUniform(like, (uint64_t)k));
      PetscCall(VecCopy(like, v[k]));
      PetscCall(VecResetArray(like));
    }
    for (int s = 0; s < steps; s++) {
      const int now = s % 2, before = !now;

      u[s] = (MICUpdate){.x     = MICWorkVector(&work, now),
                         .y     = MICWorkVector(&work, before),
                         .alpha = 0.5,
                         .beta  = {0.25, -0.125},
                         .term  = {MICWorkVector(&work, SOURCE), MICWorkVector(&work, before)}};
      PetscCall((transposed ? MatMultTranspose : MatMult)(A, v[now], like));
      PetscCall(VecAXPBYPCZ(v[before], 0.5, 0.25, -0.125, like, v[SOURCE]));
    }
    PetscCall(MICOperatorApplySteps(op, steps, u));
    PetscCall(VecCreateMPIWithArray(WORLD, 1, n, PETSC_DETERMINE, u[steps - 1].y, &got));
    PetscCall(ExpectClose(got, v[steps % 2], ROUNDING, transposed ? "the transpose's last step" : "the last step"));
    PetscCall(VecDestroy(&got));
  }
  MICWorkFree(&work);
  PetscCall(VecDestroyVecs(VECTORS, &v));
  PetscCall(VecDestroy(&like));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Destroys the matrix */
static PetscErrorCode CheckDepth(Mat A, int asked, int wanted, bool wavefront)
{
  const MICSource how = {.settings = {.isa = MAT_MICCSR_ISA_PORTABLE, .threads = 1, .haloDepth = asked}};
  MICOperator     op = NULL, transposed = NULL;
  MICRows         rows;

  PetscFunctionBeginUser;
  for (int values = 0; values < 2; values++) {
    PetscCall(MICMatGetRows(A, &rows));
    PetscCall(MICOperatorSetForSteps(&rows, &how, STEPS, &op));
    PetscCall(MICOperatorTranspose(op, &transposed));
    Expect(MICOperatorHaloDepth(op) == (PetscGlobalSize > 1 ? wanted : 1), "the depth is %d", MICOperatorHaloDepth(op));
    Expect(MICOperatorHaloDepth(transposed) == MICOperatorHaloDepth(op), "the transpose has another depth");
    Expect(!wavefront || values || PetscGlobalRank || MICOperatorDepth(op), "there is no wavefront");
    PetscCall(CheckRecurrence(op, A, false));
    PetscCall(CheckRecurrence(transposed, A, true));
    PetscCall(MatScale(A, -0.75));
  }
  PetscCall(MICOperatorDestroy(&op));
  PetscCall(MICOperatorDestroy(&transposed));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckDepths(void)
{
  static const struct {
    const char *name;
    PetscInt    rows, reach;
    int         asked, wanted;
  } cases[] = {{"a plain halo", 400, 12, 1, 1},
               {"two rings", 400, 12, 2, 2},
               {"rounds of unequal length", 400, 12, 4, 4},
               {"more rings than steps", 400, 12, 32, STEPS},
               {"the model, on few rows", 400, 12, 0, STEPS},
               {"the model, on many rows", 120000, 12, 0, 1},
               {"a deep halo beside a wavefront", 60000, 300, 3, 3}};
  Mat A;

  PetscFunctionBeginUser;
  for (int c = 0; c < COUNT(cases); c++) {
    Case("%s", cases[c].name);
    reach = cases[c].reach;
    PetscCall(CreateUneven(cases[c].rows, &A));
    PetscCall(CheckDepth(A, cases[c].asked, cases[c].wanted, cases[c].rows > 1000));
  }
  if (PetscGlobalSize < 3) PetscFunctionReturn(PETSC_SUCCESS); /* the other rank's rows are never more than its own */
  Case("a power-law graph");
  PetscCall(CreateSquare(PowerLaw, 500 * PetscGlobalSize, &A));
  PetscCall(CheckDepth(A, 4, 1, false));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A square whose slabs have so many lines on each rank */
static PetscErrorCode CreatePlane(MPI_Comm comm, Variant kind, PetscInt lines, Mat *A)
{
  const PetscInt edge = PetscMax(60, lines * PetscGlobalSize);

  variant = kind;
  return CreateShape(comm, &(Shape){"", Plane, edge * edge, edge * edge, PetscGlobalSize > 2}, A);
}

static PetscErrorCode CheckMethod(Variant kind, const char method[], const char words[])
{
  char options[128];
  Mat  A;
  PC   pc[2];
  Vec  image[2];

  PetscFunctionBeginUser;
  Case("'%s' on variant %d, at a depth of 4", method, kind);
  PetscCall(CreatePlane(WORLD, kind, 10, &A));
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscSNPrintf(options, sizeof options, "%s -mat_miccsr_halo_depth %d", method, k ? 4 : 1));
    PetscCall(CreatePC(A, options, &pc[k]));
    PetscCall(ApplyToUniform(pc[k], 1, &image[k]));
  }
  PetscCall(ExpectClose(image[1], image[0], 1e2 * ROUNDING, "the image"));
  PetscCall(CheckLinear(pc[1], A, 1e2 * ROUNDING));
  if (PetscGlobalSize > 1) PetscCall(ExpectInView((PetscObject)pc[1], words));
  for (int k = 0; k < 2; k++) {
    PetscCall(PCDestroy(&pc[k]));
    PetscCall(VecDestroy(&image[k]));
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBasis(const char side[])
{
  Mat aij, A;
  Vec b, x[2];
  KSP ksp;

  PetscFunctionBeginUser;
  Case("the basis of " KSPMICGMRES " at a depth of 4, preconditioned on the %s", side);
  PetscCall(CreatePlane(WORLD, UPWIND, 10, &aij));
  PetscCall(CreateOurs(aij, &A));
  PetscCall(MatCreateVecs(A, &x[0], &b));
  PetscCall(VecDuplicate(b, &x[1]));
  PetscCall(FillUniform(b, 1));
  PetscCall(MatMICCSRSetHaloDepth(A, 4));
  PetscCall(UseOptions("-ksp_max_it 25 -ksp_pc_side %s", side));
  for (int k = 0; k < 2; k++) {
    PetscCall(CreateSolver(k ? A : aij, NULL, k ? KSPMICGMRES : KSPGMRES, PCJACOBI, &ksp));
    PetscCall(KSPSolve(ksp, b, x[k]));
    if (k && PetscGlobalSize > 1) PetscCall(ExpectInView((PetscObject)ksp, "one exchange for up to 4 products"));
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(ExpectClose(x[1], x[0], 1e-7, "the iterate"));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&x[k]));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a share so small, the grids narrow several times, and more of them span ranks than may be visited twice */
static PetscErrorCode CheckGrids(Variant kind, KSPType type, int iterations, int wanted)
{
  char *view;
  int   twice = 0;
  Mat   A, whole;
  KSP   ksp;
  PC    pc;
  Vec   image;

  PetscFunctionBeginUser;
  Case("variant %d on ever fewer ranks", kind);
  variant = kind;
  PetscCall(CreateSquare(Plane, 256 * 256, &A));
  PetscCall(CreateShape(PETSC_COMM_SELF, &(Shape){"", Plane, 256 * 256, 256 * 256, false}, &whole));
  PetscCall(CreateKSP(A, type, "type multilevel precision full", &ksp, &pc));
  PetscCall(ExpectSolve(ksp, iterations, NULL));
  PetscCall(ViewAsText((PetscObject)pc, &view));
  for (const char *at = view; !PetscGlobalRank && (at = strstr(at + 1, "visited twice"));) twice++;
  Expect(PetscGlobalRank || twice == wanted, "%d grids are visited twice", twice);
  free(view);
  PetscCall(CheckLinear(pc, A, 1e2 * ROUNDING));
  PetscCall(ApplyToUniform(pc, 1, &image));
  if (PetscGlobalSize > 1) PetscCall(CheckRanks(whole, "type multilevel precision full", image, 1e-10));
  PetscCall(VecDestroy(&image));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MPI gives a new communicator the first handle that is free */
static PetscErrorCode NextHandle(MPI_Fint *handle)
{
  enum { FEW = 16 }; /* of which the last lies past any gaps */
  MPI_Comm comm[FEW];

  PetscFunctionBeginUser;
  for (int k = 0; k < FEW; k++) PetscCallMPI(MPI_Comm_dup(PETSC_COMM_SELF, &comm[k]));
  *handle = 0;
  for (int k = 0; k < FEW; k++) {
    if (!k || MPI_Comm_c2f(comm[k]) > *handle) *handle = MPI_Comm_c2f(comm[k]);
    PetscCallMPI(MPI_Comm_free(&comm[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One preconditioner meets matrices whose grids take other ranks in turn, and a new one is made each time too */
static PetscErrorCode CheckCommunicators(PetscInt setUps)
{
  MPI_Fint handle[2];
  Mat      A[2];
  PC       kept, fresh;

  PetscFunctionBeginUser;
  Case("%" PetscInt_FMT " set-ups leave no communicator behind", setUps);
  for (int k = 0; k < 2; k++) PetscCall(CreatePlane(WORLD, k ? ALONG_X : PLAIN, 1, &A[k]));
  PetscCall(CreatePC(A[1], "type multilevel", &kept));
  PetscCall(NextHandle(&handle[0]));
  for (PetscInt k = 0; k < setUps / 2; k++) {
    PetscCall(PCSetOperators(kept, A[k % 2], A[k % 2]));
    PetscCall(PCSetUp(kept));
    PetscCall(CreatePC(A[k % 2], "type multilevel", &fresh));
    PetscCall(PCDestroy(&fresh));
  }
  PetscCall(PCDestroy(&kept));
  PetscCall(NextHandle(&handle[1]));
  Expect(handle[1] <= handle[0], "the handles have grown by %d", (int)(handle[1] - handle[0]));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&A[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestRanks(void)
{
  PetscInt setUps = 12;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-set_ups", &setUps, NULL));
  PetscCall(CheckDepths());
  PetscCall(CheckMethod(ROUGH, "type uniform levels 4", "one exchange for up to 4 products"));
  PetscCall(CheckMethod(UPWIND, "weights gmres levels 9", "one exchange for up to 4 products"));
  PetscCall(CheckMethod(UPWIND, "type multilevel", "halo depth 4"));
  PetscCall(CheckMethod(FIXED_ROWS, "type multilevel", "halo depth 3"));
  if (PetscGlobalSize > 2)
    PetscCall(CheckMethod(BORDERED, "type uniform levels 4", "one exchange for each product, since"));
  PetscCall(CheckBasis("left"));
  PetscCall(CheckBasis("right"));
  MICLeastShare = 30;
  PetscCall(CheckGrids(PLAIN, KSPCG, 11, 3));
  PetscCall(CheckGrids(ALONG_X, KSPCG, 24, 3));
  PetscCall(CheckGrids(STIRRED, KSPGMRES, 12, 3));
  PetscCall(CheckCommunicators(setUps));
  PetscFunctionReturn(PETSC_SUCCESS);
}
