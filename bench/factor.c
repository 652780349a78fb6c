/* One solve with the factors of ICC(0) or ILU(0), against PETSc's and MKL's; and what packing them costs */
#include "race.h"

/* ILU's two triangles as matrices of their own, which suits MKL best. ICC's have the same pattern. */
typedef struct {
  Mat   triangle[2];
  void *handle[2];
  Vec   between;
} Peer;

static PetscErrorCode Apply(Runner *r)
{
  return PCApply(r->peer, r->x, r->y);
}

static PetscErrorCode ApplyMKL(Runner *r)
{
  const Peer *p = r->peer;

  PetscFunctionBeginUser;
  PetscCall(MKLSolve(p->handle[0], r->x, p->between));
  PetscCall(MKLSolve(p->handle[1], p->between, r->y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePC(Mat A, PCType type, PC *pc)
{
  PetscFunctionBeginUser;
  PetscCall(PCCreate(WORLD, pc));
  PetscCall(PCSetOperators(*pc, A, A));
  PetscCall(PCSetType(*pc, type));
  PetscCall(PCSetUp(*pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The factorisation and two solves */
static PetscErrorCode SetUp(Runner *r)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(CreatePC(r->A, r->peer, &pc));
  for (int k = 0; k < 2; k++) PetscCall(PCApply(pc, r->x, r->y));
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc keeps U after L, last row first, and with each row's inverted pivot last */
static PetscErrorCode CreatePeer(PC ilu, Peer *p)
{
  const PetscInt *start, *col;
  PetscScalar    *val;
  PetscInt        n, *length;
  Mat             F;

  PetscFunctionBeginUser;
  PetscCall(PCFactorGetMatrix(ilu, &F));
  PetscCall(MatGetSize(F, &n, NULL));
  PetscCall(MatSeqAIJGetCSRAndMemType(F, &start, &col, &val, NULL));
  PetscCall(PetscCalloc1(n, &length));
  for (PetscInt i = n - 1, k = start[n]; i >= 0; k++) {
    length[i]++;
    i -= col[k] == i;
  }
  PetscCall(MatCreateSeqAIJWithArrays(WORLD, n, n, (PetscInt *)start, (PetscInt *)col, val, &p->triangle[0]));
  PetscCall(MatCreateSeqAIJ(WORLD, n, n, 0, length, &p->triangle[1]));
  for (PetscInt i = n - 1, k = start[n]; i >= 0; k++) {
    PetscCall(MatSetValue(p->triangle[1], i, col[k], col[k] == i ? 1 / val[k] : val[k], INSERT_VALUES));
    i -= col[k] == i;
  }
  PetscCall(MatAssemblyBegin(p->triangle[1], MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(p->triangle[1], MAT_FINAL_ASSEMBLY));
  for (int upper = 0; upper < 2; upper++) PetscCall(MKLCreateTriangle(p->triangle[upper], upper, &p->handle[upper]));
  PetscCall(PetscFree(length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckAgainst(PC wanted, Runner *r, Vec spare)
{
  PetscReal error, size;

  PetscFunctionBeginUser;
  PetscCall(r->run(r));
  PetscCall(PCApply(wanted, r->x, spare));
  PetscCall(VecNorm(spare, NORM_INFINITY, &size));
  PetscCall(VecAXPY(spare, -1, r->y));
  PetscCall(VecNorm(spare, NORM_INFINITY, &error));
  PetscCheck(!(error > 1e-6 * size), WORLD, PETSC_ERR_PLIB, "The solve of %s is off by %g", r->name,
             (double)(error / size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  enum { PETSC, OURS, ILU };
  Mat            aij, A;
  PC             pc[3];
  Vec            b, x;
  Peer           peer = {0};
  PetscBool      cg;
  PCFailedReason failed[2];

  PetscFunctionBeginUser;
  PetscCall(Begin(&argc, &argv, &aij));
  PetscCall(SuitsCG(aij, &cg));
  PetscCall(Record("matrix", "cg", cg));
  PetscCall(MatConvert(aij, MATMICCSR, MAT_INITIAL_MATRIX, &A));
  PetscCall(MatMICCSRSetExpectedProducts(A, 1000));
  PetscCall(MatCreateVecs(aij, &b, &x));
  PetscCall(VecDuplicate(x, &peer.between));
  PetscCall(FillUniform(b, 1));
  char *type = cg ? PCICC : PCILU;

  for (int k = 0; k < COUNT(pc); k++) PetscCall(CreatePC(k == OURS ? A : aij, k == ILU ? PCILU : type, &pc[k]));
  for (int k = 0; k < 2; k++) PetscCall(PCGetFailedReason(pc[k ? ILU : PETSC], &failed[k]));
  if (!failed[1]) PetscCall(CreatePeer(pc[ILU], &peer));
  Runner runner[] = {{"petsc", Apply, .x = b, .y = x, .peer = pc[PETSC]},
                     {"mic", Apply, .x = b, .y = x, .peer = pc[OURS]},
                     {"petsc with set-up", SetUp, aij, .x = b, .y = x, .peer = type},
                     {"mic with set-up", SetUp, A, .x = b, .y = x, .peer = type},
                     {"mkl", ApplyMKL, .x = b, .y = x, .peer = &peer}};

  PetscCall(CheckAgainst(pc[PETSC], &runner[1], peer.between));
  if (peer.handle[0]) PetscCall(CheckAgainst(pc[ILU], &runner[4], peer.between));
  if (!failed[0]) PetscCall(Race(COUNT(runner) - !peer.handle[0], runner));
  PetscCall(PCViewFromOptions(pc[OURS], NULL, "-pc_view"));
  for (int k = 0; k < COUNT(pc); k++) PetscCall(PCDestroy(&pc[k]));
  for (int k = 0; k < 2; k++) MKLDestroy(peer.handle[k]);
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&peer.triangle[k]));
  PetscCall(VecDestroy(&peer.between));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&aij));
  PetscCall(PetscFinalize());
  return 0;
}
