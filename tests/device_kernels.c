/* Each kernel of the accelerator, against PETSc's operations or the host's kernel */
#include "devices.h"
#include "dist/offload/loan.h"
#include "dist/operator.h"
#include "kernels/formats/device.h"
#include "kernels/simd/isa.h"
#include "ksp/gmres/basis.h"
#include "meshes.h"
#include "method/apply.h"
#include "pc/setup.h"
#include "preconditioner.h"

static MICDevice device;

static MICSettings Settings(bool single)
{
  return (MICSettings){.isa = MICISAResolve(MAT_MICCSR_ISA_AUTO), .threads = 2, .single = single};
}

static void ExpectLaunches(MICDeviceCounts before, PetscInt rows)
{
  Expect(Since(device, before).launches > 0 || !rows, "the host has done the work");
}

static PetscErrorCode Lend(int count, Vec v[], MICLoan *loan)
{
  PetscFunctionBeginUser;
  MICPlacementBegin(&loan->placement, device);
  for (int k = 0; k < count; k++) PetscCall(MICLend(loan, v[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EndLoan(MICLoan *loan)
{
  PetscFunctionBeginUser;
  Expect(!loan->placement.obstacle, "there was an obstacle: %d", (int)loan->placement.obstacle);
  PetscCall(MICLoanEnd(loan));
  MICPlacementGiveUp(&loan->placement, MIC_NO_OBSTACLE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateUniform(Vec like, int count, Vec **v)
{
  PetscFunctionBeginUser;
  PetscCall(VecDuplicateVecs(like, count, v));
  for (int k = 0; k < count; k++) PetscCall(FillUniform((*v)[k], 1 + (uint64_t)k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { X, Y, FIRST, SECOND, SCALE, ADD, WANTED, VECTORS };

/* y = add + scale (2 A x - first + 3 second + y / 2), and then x = A y, whose halo must come from the device */
static PetscErrorCode UpdateByPETSc(Mat A, Vec v[], Vec wanted[2])
{
  PetscFunctionBeginUser;
  PetscCall(MatMult(A, v[X], wanted[0]));
  PetscCall(VecAXPBYPCZ(wanted[0], -1, 3, 2, v[FIRST], v[SECOND]));
  PetscCall(VecAXPY(wanted[0], 0.5, v[Y]));
  PetscCall(VecPointwiseMult(wanted[0], wanted[0], v[SCALE]));
  PetscCall(VecAXPY(wanted[0], 1, v[ADD]));
  PetscCall(MatMult(A, wanted[0], wanted[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckProduct(const Shape *shape, bool single)
{
  Mat          A;
  Vec          like, *v;
  MICRows      rows;
  MICOperator  op   = NULL;
  MICLoan      loan = {0};
  PetscScalar *at[WANTED];

  PetscFunctionBeginUser;
  Case("the product with %s in %s precision", shape->name, single ? "single" : "full");
  PetscCall(CreateShape(WORLD, shape, &A));
  PetscCall(MatCreateVecs(A, &like, NULL));
  PetscCall(CreateUniform(like, VECTORS + 1, &v));
  PetscCall(UpdateByPETSc(A, v, v + WANTED));
  PetscCall(MICMatGetRows(A, &rows));
  PetscCall(MICOperatorSet(&rows, &(MICSource){.settings = Settings(single)}, &op));
  PetscCall(Lend(WANTED, v, &loan));
  PetscCall(MICOperatorPlace(op, &loan.placement));
  for (int k = 0; k < WANTED; k++) PetscCall(MICVecGetArray(v[k], &at[k]));
  const MICDeviceCounts before = MICDeviceCountsOf(device);
  const MICUpdate       u[]    = {{.x     = at[X],
                                   .y     = at[Y],
                                   .alpha = 2,
                                   .beta  = {-1, 3, 0.5},
                                   .term  = {at[FIRST], at[SECOND], at[Y]},
                                   .scale = at[SCALE],
                                   .add   = at[ADD]},
                                  {.x = at[Y], .y = at[X], .alpha = 1}};

  PetscCall(MICOperatorApplySteps(op, 2, u));
  ExpectLaunches(before, rows.local.rows);
  for (int k = 0; k < WANTED; k++) PetscCall(VecRestoreArray(v[k], &at[k]));
  PetscCall(ExpectClose(v[Y], v[WANTED], single ? 1e-6 : ROUNDING, "the update"));
  PetscCall(ExpectClose(v[X], v[WANTED + 1], single ? 1e-5 : ROUNDING, "the product with its result"));
  PetscCall(EndLoan(&loan));
  PetscCall(MICOperatorDestroy(&op));
  PetscCall(VecDestroyVecs(VECTORS + 1, &v));
  PetscCall(VecDestroy(&like));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Nodes of so many rows, each tied to three others that lie anywhere */
static PetscInt nodeRows;

static PetscInt Tangle(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const PetscInt third = rows / nodeRows / 3;
  uint64_t       links = (uint64_t)(i / nodeRows), values = (uint64_t)i;
  PetscInt       n = 0;

  for (PetscInt k = 0, count = 1 + (PetscInt)Draw(&links, 3); k < count; k++) {
    const PetscInt node = k * third + (PetscInt)Draw(&links, (uint64_t)third);

    for (PetscInt c = 0; c < nodeRows; c++, n++) {
      col[n] = node * nodeRows + c;
      val[n] = DrawScalar(&values);
    }
  }
  return n;
}

/* So that the products are known to have met each format */
static PetscErrorCode CheckFormat(const Shape *shape, int format, int block, double bytesOfEntry)
{
  Mat             A;
  MICRows         rows;
  MICDeviceFormat f = {0};

  PetscFunctionBeginUser;
  for (int single = 0; single < 2; single++) PetscCall(CheckProduct(shape, single));
  if (PetscGlobalSize > 1) PetscFunctionReturn(PETSC_SUCCESS);
  Case("the format of %s", shape->name);
  PetscCall(CreateShape(WORLD, shape, &A));
  PetscCall(MICMatGetRows(A, &rows));
  MICCheckMemory(MICDeviceFormatFill(&rows.local, 1, &f));
  const MICDeviceTile *middle = (MICDeviceTile *)f.index + shape->rows / MIC_GROUP / 2;
  const double         each   = (double)(f.indexBytes + f.valueBytes) / (double)rows.local.start[shape->rows];

  Expect(middle->format == format && f.height == block, "it is %d, with blocks of %d", middle->format, f.height);
  Expect(each < bytesOfEntry, "an entry takes %.1f bytes", each);
  MICDeviceFormatFree(&f);
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckProducts(void)
{
  static const Shape odd[] = {
      {"one row", Diagonal, 1, 1, false},        {"a dense matrix", Dense, 70, 70, false},
      {"empty rows", Gappy, 2000, 2000, false},  {"a power law", PowerLaw, 1500, 1500, false},
      {"an arrow", Arrow, 1000, 1000, false},    {"an idle rank", GeneralStencil, 1001, 1001, true},
      {"uneven nodes", Nodes, 1800, 1800, false}};

  PetscFunctionBeginUser;
  PetscCall(CheckFormat(&(Shape){"a constant stencil", ConstantStencil, 5000, 5000, false}, MIC_TILE_DIAGONALS, 1, 1));
  PetscCall(CheckFormat(&(Shape){"a stencil", GeneralStencil, 5000, 5000, false}, MIC_TILE_DIAGONALS, 1, 9.5));
  nodeRows = 1;
  PetscCall(CheckFormat(&(Shape){"near columns", Tangle, 3000, 3000, false}, MIC_TILE_NEAR, 1, 12));
  PetscCall(CheckFormat(&(Shape){"far columns", Tangle, 80000, 80000, false}, MIC_TILE_FAR, 1, 14));
  for (nodeRows = 2; nodeRows <= 6; nodeRows += nodeRows < 4 ? 1 : 2)
    PetscCall(CheckFormat(&(Shape){"nodes", Tangle, 3600, 3600, false}, MIC_TILE_NEAR, (int)nodeRows, 10));
  for (int s = 0; s < COUNT(odd); s++) PetscCall(CheckProduct(&odd[s], false));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckStep(PetscInt rows)
{
  enum { P, D, R = 3, W, COPIES };
  const MICSettings settings = Settings(false);
  Vec               like, *v;
  MICLoan           loan = {0};
  PetscScalar      *at[COPIES], got[MIC_STEP_SUMS + 1], wanted[MIC_STEP_SUMS + 1];

  PetscFunctionBeginUser;
  Case("a step of CG on %" PetscInt_FMT " rows", rows);
  PetscCall(VecCreateMPI(WORLD, PETSC_DECIDE, rows, &like));
  PetscCall(CreateUniform(like, COPIES + 3, &v));
  Vec x = v[COPIES], r = v[COPIES + 1], z = v[COPIES + 2];

  PetscCall(VecWAXPY(x, 0.25, v[P], v[2]));
  PetscCall(VecWAXPY(r, -0.25, v[W], v[R]));
  PetscCall(VecPointwiseMult(z, v[D], r));
  PetscCall(VecDot(r, r, &wanted[MIC_STEP_RR]));
  PetscCall(VecDot(r, z, &wanted[MIC_STEP_RZ]));
  PetscCall(VecDot(z, z, &wanted[MIC_STEP_ZZ]));
  PetscCall(VecDot(x, v[P], &wanted[MIC_STEP_SUMS]));
  PetscCall(Lend(COPIES, v, &loan));
  for (int k = 0; k < COPIES; k++) PetscCall(MICVecGetArray(v[k], &at[k]));
  const MICDeviceCounts before = MICDeviceCountsOf(device);
  const PetscInt        n      = like->map->n;

  PetscCall(MICVectorStep(&settings, n, &(MICStep){0.25, at[2], at[R], at[W], at[P], at[D]}, got));
  PetscCall(MICVectorLocalDots(&settings, n, 1, (const PetscScalar *[]){at[2]}, at[P], got + MIC_STEP_SUMS));
  PetscCall(MICVectorReduce(MICLiveLayout(like, like->map), COUNT(got), got));
  Expect(Since(device, before).waits == (n > 0), "the host has waited %ld times", Since(device, before).waits);
  for (int k = 0; k < COPIES; k++) PetscCall(VecRestoreArray(v[k], &at[k]));
  for (int k = 0; k < COUNT(got); k++)
    Expect(PetscAbsScalar(got[k] - wanted[k]) <= ROUNDING * PetscAbsScalar(wanted[k]), "sum %d is off", k);
  PetscCall(ExpectClose(v[2], x, ROUNDING, "x"));
  PetscCall(ExpectClose(v[R], r, ROUNDING, "r"));
  PetscCall(ExpectClose(v[W], z, ROUNDING, "z"));
  PetscCall(EndLoan(&loan));
  PetscCall(VecDestroyVecs(COPIES + 3, &v));
  PetscCall(VecDestroy(&like));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckOperationsOfVec(void)
{
  enum { COUNTED = 3 };
  Vec     like, *v[2];
  MICLoan loan = {0};

  PetscFunctionBeginUser;
  Case("PETSc's operations on lent vectors");
  PetscCall(VecCreateMPI(WORLD, PETSC_DECIDE, 1001, &like));
  for (int there = 0; there < 2; there++) {
    PetscCall(CreateUniform(like, COUNTED, &v[there]));
    Vec *w = v[there];

    if (there) PetscCall(Lend(COUNTED, w, &loan));
    const MICDeviceCounts before = MICDeviceCountsOf(device);

    PetscCall(VecAXPY(w[0], 2, w[1]));
    PetscCall(VecAYPX(w[1], 3, w[2]));
    PetscCall(VecPointwiseMult(w[2], w[2], w[0]));
    PetscCall(MICVecPointwiseDivide(w[0], w[2], w[1]));
    Expect(Since(device, before).launches == 4 * there && Since(device, before).down == 0, "the host has had a part");
    PetscCall(VecShift(w[0], 1)); /* which has no kernel */
    PetscCall(VecCopy(w[0], w[1]));
  }
  for (int k = 0; k < COUNTED; k++) PetscCall(ExpectClose(v[1][k], v[0][k], ROUNDING, "a vector"));
  PetscCall(EndLoan(&loan));
  Expect(!memcmp(v[1][0]->ops, v[0][0]->ops, sizeof *like->ops), "the operations are not PETSc's again");
  for (int there = 0; there < 2; there++) PetscCall(VecDestroyVecs(COUNTED, &v[there]));
  PetscCall(VecDestroy(&like));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Gap(size_t count, const PetscScalar got[], const PetscScalar wanted[])
{
  PetscReal gap = 0, size = 0;

  for (size_t k = 0; k < count; k++) {
    gap += PetscAbsScalar(got[k] - wanted[k]);
    size += PetscAbsScalar(wanted[k]);
  }
  return gap == 0 ? 0 : gap / size;
}

/* Each vector of the block differs from the one before by so little */
static PetscErrorCode FillBasis(MICBasis *basis, int m, int count, PetscReal little)
{
  const PetscInt n = basis->layout->n;

  PetscFunctionBeginUser;
  PetscCall(MICWorkReserve(&basis->work, n, (size_t)m + (size_t)count + 1));
  for (int k = 0; k <= m + count; k++) {
    PetscScalar *v = MICBasisOpen(basis, k);

    PetscCall(MICVectorHash(&basis->settings, basis->layout, NULL, k, v));
    for (PetscInt i = 0; k > m && i < n; i++) v[i] = MICWorkVector(&basis->work, (size_t)k - 1)[i] + little * v[i];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A factor from the products of the block would have no digit left where little is 1e-9 */
static PetscErrorCode CheckBlocks(PetscInt rows, int m, int count, PetscReal little)
{
  MICPlacement placement = {0};
  MICBasis     basis[2];
  MICUpper     R[2];
  PetscScalar *c[2];
  PetscLayout  layout;

  PetscFunctionBeginUser;
  Case("%d vectors after %d, of %" PetscInt_FMT " rows, %g apart", count, m, rows, (double)little);
  PetscCall(PetscLayoutCreateFromSizes(WORLD, PETSC_DECIDE, rows, 1, &layout));
  PetscCall(PetscMalloc2(m * (count + 1), &c[0], m * (count + 1), &c[1]));
  const MICDeviceCounts before = MICDeviceCountsOf(device);

  MICPlacementBegin(&placement, device);
  for (int there = 0; there < 2; there++) {
    MICBasis *b = &basis[there];

    *b = (MICBasis){.layout = layout, .settings = Settings(false)};
    PetscCall(FillBasis(b, m, count, little));
    if (there) PetscCall(MICWorkPlace(&b->work, layout->n, b->work.vectors, &placement));
    PetscCall(MICBasisDots(b, m, m - 1, count + 1, c[there], m));
    for (int k = 0; k < m * (count + 1); k++) c[there][k] /= (PetscReal)rows;
    PetscCall(MICBasisAdd(b, m, m, count, c[0] + m, m, &R[there]));
    PetscCall(MICBasisDivide(b, m, count, &R[0]));
    PetscCall(MICBasisCombine(b, m, c[0], m + count));
  }
  ExpectLaunches(before, layout->n);
  Expect(Gap((size_t)m * (count + 1), c[1], c[0]) < ROUNDING, "the dot products differ");
  for (int k = 0; k < count; k++) {
    Expect(Gap(MIC_BLOCK, R[1].at[k], R[0].at[k]) < ROUNDING, "column %d of R differs", k);
    Expect(Gap(1, &R[1].at[k][k], &R[0].at[k][k]) < ROUNDING / little, "its diagonal differs");
  }
  for (size_t k = (size_t)m; k <= (size_t)m + count; k++) {
    PetscCall(MICBringToHost(MICWorkVector(&basis[1].work, k), MIC_READ));
    Expect(Gap((size_t)layout->n, MICWorkVector(&basis[1].work, k), MICWorkVector(&basis[0].work, k)) <
               ROUNDING / little,
           "vector %d differs", (int)k);
  }
  MICPlacementGiveUp(&placement, MIC_NO_OBSTACLE);
  for (int there = 0; there < 2; there++) MICWorkFree(&basis[there].work);
  PetscCall(PetscFree2(c[0], c[1]));
  PetscCall(PetscLayoutDestroy(&layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const char *name;
  int         mesh;
  PetscInt    rows;
  const char *before, *options, *inView;
} Application;

static PetscErrorCode Spoil(const char name[], Mat A)
{
  Vec scale;

  PetscFunctionBeginUser;
  if (strstr(name, "negated")) PetscCall(MatScale(A, -1));
  if (!strstr(name, "rescaled")) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateVecs(A, &scale, NULL));
  PetscCall(FillUniform(scale, 5));
  PetscCall(VecScale(scale, 8));
  PetscCall(VecExp(scale));
  PetscCall(MatDiagonalScale(A, scale, scale));
  PetscCall(VecDestroy(&scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With both vectors on the device, none may cross whole. Vectors on the host must give the same. */
static PetscErrorCode CheckApplication(const Application *a)
{
  Mat                A;
  PC                 pc;
  Vec                wanted, v[2], mixed;
  MICPreconditioner *M;
  MICLoan            loan = {0};

  PetscFunctionBeginUser;
  Case("the preconditioner for %s, with '%s'", a->name, a->options);
  PetscCall(CreateMesh(a->mesh, a->rows, &A));
  PetscCall(Spoil(a->name, A));
  PetscCall(UsePCOptions(a->before, a->options));
  PetscCall(PCCreate(WORLD, &pc));
  PetscCall(PCSetType(pc, PCMONTECARLO));
  PetscCall(PCSetOperators(pc, A, A));
  PetscCall(PCSetFromOptions(pc));
  PetscCall(ApplyToUniform(pc, 3, &wanted));
  PetscCall(PCMonteCarloGetPreconditioner(pc, &M));
  PetscCall(MICPreconditionerPlace(M, device));
  PetscCall(ExpectInView((PetscObject)pc, a->inView));
  PetscCall(ExpectInView((PetscObject)pc, MICDeviceName(device)));
  PetscCall(MatCreateVecs(A, &v[0], &v[1]));
  PetscCall(FillUniform(v[0], 3));
  PetscCall(Lend(2, v, &loan));
  PetscCall(PCApply(pc, v[0], v[1]));
  const MICDeviceCounts before = MICDeviceCountsOf(device);

  PetscCall(PCApply(pc, v[0], v[1]));
  const MICDeviceCounts moved = Since(device, before);
  const double          whole = (double)v[0]->map->n * sizeof(PetscScalar);

  ExpectLaunches(before, 1);
  Expect(PetscGlobalSize > 1 || PetscMax(moved.up, moved.down) < whole / 2, "%.0f bytes went up, and %.0f down",
         moved.up, moved.down);
  PetscCall(ExpectClose(v[1], wanted, 1e-10, "the image"));
  PetscCall(EndLoan(&loan));
  PetscCall(ApplyToUniform(pc, 3, &mixed));
  PetscCall(ExpectClose(mixed, wanted, 1e-10, "the image of a vector on the host"));
  PetscCall(CheckLinear(pc, A, 1e-10));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&v[k]));
  PetscCall(VecDestroy(&mixed));
  PetscCall(VecDestroy(&wanted));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestDeviceKernels(void)
{
  static const Application applications[] = {
      {"a mesh", PLAIN, 130 * 130, "", "type multilevel", "by boxes"},
      {"a rough mesh", ROUGH, 100 * 100, "", "type multilevel base diagonal", "by pairs"},
      {"transport", UPWIND, 100 * 100, "", "type multilevel base diagonal precision full", "form: general"},
      {"fixed rows", FIXED_BOTH, 70 * 70, "", "type multilevel base diagonal levels 0", "degree 0"},
      {"a truss", TRUSS, 75 * 40, "", "type multilevel base diagonal", "modes: 6"},
      {"a negated mesh", PLAIN, 70 * 70, "", "type multilevel base inverse", "base: inverse"},
      {"a rescaled mesh", PLAIN, 70 * 70, "", "type multilevel", "scaling of its diagonal"},
      {"a new order", ROUGH, 70 * 70, "-mat_miccsr_reorder always", "type multilevel base diagonal", "order"},
      {"a tiny mesh", PLAIN, 6 * 6, "", "type multilevel", "solved exactly"},
      {"a mesh", PLAIN, 50 * 50, "-mat_miccsr_halo_depth 3", "type uniform levels 6", "degree: 6"},
      {"transport", UPWIND, 50 * 50, "", "type uniform weights gmres levels 4", "weights: gmres"},
      {"a mesh", ROUGH, 50 * 50, "", "type pruned levels 2", "base: inverse"},
      {"transport", UPWIND, 50 * 50, "", "type pruned levels 0", "base: inverse"}};
  MatMICCSRDevice kind;

  PetscFunctionBeginUser;
  PetscCall(OpenDevice(&device, &kind));
  Case("the device's memory");
  const MICDeviceCounts before = MICDeviceCountsOf(device);

  if (!HAS_KERNELS) Skip("the kernels, which are for real doubles");
  if (!HAS_KERNELS) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckProducts());
  PetscCall(CheckOperationsOfVec());
  PetscCall(CheckStep(2));
  PetscCall(CheckStep(5001));
  PetscCall(CheckStep(900001));
  PetscCall(CheckBlocks(50, 1, 1, 1));
  PetscCall(CheckBlocks(9001, 6, MIC_BLOCK, 1));
  PetscCall(CheckBlocks(9001, 3, 3, 1e-9));
  PetscCall(CheckBlocks(1000, 130, 5, 1));
  for (int a = 0; a < COUNT(applications); a++) PetscCall(CheckApplication(&applications[a]));
  Case("the device's memory");
  Expect(Since(device, before).memory == 0, "%.0f bytes were not freed", Since(device, before).memory);
  PetscFunctionReturn(PETSC_SUCCESS);
}
