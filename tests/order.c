/* Reordering: where it is chosen, and that it changes no product and no preconditioner */
#include "../src/kernels/order/disorder.h"
#include "meshes.h"
#include "dist/rows.h"
#include "preconditioner.h"

#define PRIME 7919

/* A mesh of two unknowns a node, in a band. The nodes may be shuffled, and the unknowns come field by field. */
static bool shuffled, byField, expander;

static PetscInt Index(PetscInt node, PetscInt unknown, PetscInt nodes)
{
  if (shuffled) node = (PetscInt)((PetscInt64)node * PRIME % nodes * PRIME % nodes);
  return byField ? unknown * nodes + node : 2 * node + unknown;
}

static PetscErrorCode CreateMesh(PetscInt nodes, Mat *A)
{
  enum { LINKS = 10 };
  uint64_t state = 1;

  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 2 * nodes, 2 * nodes, 8 * LINKS, NULL, A));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  for (PetscInt e = 0; e < LINKS * nodes; e++) {
    const PetscInt    i = e / LINKS, j = (i + 1 + (PetscInt)Draw(&state, expander ? nodes - 1 : 300)) % nodes;
    const PetscInt    at[]    = {Index(i, 0, nodes), Index(i, 1, nodes), Index(j, 0, nodes), Index(j, 1, nodes)};
    const PetscScalar value[] = {3, 1, -2, -1, 1, 3, -1, -2, -2, -1, 3, 1, -1, -2, 1, 3};

    PetscCall(MatSetValues(*A, 4, at, 4, at, value, ADD_VALUES));
  }
  PetscCall(Assemble(*A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckUnderMultigrid(Mat aij)
{
  Mat           A;
  PC            pc;
  MatMICCSRInfo info;

  PetscFunctionBeginUser;
  PetscCall(CreateOurs(aij, &A));
  PetscCall(CreatePC(A, "type multilevel grids 2", &pc));
  PetscCall(ExpectSameProducts(A, aij));
  PetscCall(MatMICCSRGetInfo(A, &info));
  Expect(info.order == MAT_MICCSR_ORDER_KEPT, "the matrix is reordered for the few products of multigrid");
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckChoice(void)
{
  static const struct {
    const char    *name;
    PetscInt       nodes;
    bool           shuffled, byField, expander;
    MatMICCSROrder reason;
  } cases[] = {{"a mesh in good order", 140003, false, false, false, MAT_MICCSR_ORDER_KEPT},
               {"a shuffled mesh", 140003, true, false, false, MAT_MICCSR_ORDER_FOR_LOCALITY},
               {"a shuffled mesh that fits in cache", 5003, true, false, false, MAT_MICCSR_ORDER_KEPT},
               {"a graph that no order helps", 140003, false, false, true, MAT_MICCSR_ORDER_KEPT},
               {"unknowns field by field", 5003, false, true, false, MAT_MICCSR_ORDER_FOR_NODES}};

  PetscFunctionBeginUser;
  for (int c = 0; c < COUNT(cases); c++) {
    Mat           aij, A;
    MatMICCSRInfo info;
    MICSparse     csr;

    Case("%s", cases[c].name);
    shuffled = cases[c].shuffled;
    byField  = cases[c].byField;
    expander = cases[c].expander;
    PetscCall(CreateMesh(cases[c].nodes, &aij));
    PetscCall(MICMatGetPattern(aij, &csr));
    const MatMICCSROrder reason = MICOrderJudge(&csr, MAT_MICCSR_REORDER_AUTO, false);

    Expect(reason == cases[c].reason, "the reason is %d", reason);
    Expect(!MICOrderJudge(&csr, MAT_MICCSR_REORDER_NEVER, true), "it cannot be forbidden");
    PetscCall(CreateOurs(aij, &A));
    if (reason) {
      PetscCall(ExpectSameProducts(A, aij));
      PetscCall(ExpectInView((PetscObject)A, byField ? "to bring alike rows together" : "for locality"));
      PetscCall(MatMICCSRGetInfo(A, &info));
      Expect(info.tiles[MAT_MICCSR_FORMAT_BLOCKS] > 9 * info.tiles[MAT_MICCSR_FORMAT_SLICES],
             "the nodes are not in blocks");
      if (byField) PetscCall(CheckUnderMultigrid(aij));
    }
    PetscCall(MatDestroy(&A));
    PetscCall(MatDestroy(&aij));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Shuffles within stretches that L2 holds and L1 does not, as a mesher's front does */
static PetscInt Place(PetscInt point, bool shuffle)
{
  enum { STRETCH = 1 << 15 };
  const PetscInt64 at = point % STRETCH;

  return shuffle ? point - (PetscInt)at + (PetscInt)(at * (at + 1) / 2 % STRETCH) : point;
}

/* The strides are powers of two, which must not look like misses */
static PetscErrorCode CheckChoiceForSeries(bool shuffle)
{
  enum { EDGE = 1 << 13, POINTS = 32 * EDGE };
  static const PetscInt step[] = {-EDGE, -1, 0, 1, EDGE};
  MICSparse             csr    = {POINTS, POINTS, NULL, NULL, NULL};
  Mat                   A;

  PetscFunctionBeginUser;
  Case("a grid %s", shuffle ? "shuffled in stretches" : "in good order");
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, POINTS, POINTS, COUNT(step), NULL, &A));
  for (PetscInt i = 0; i < POINTS; i++)
    for (int k = 0; k < COUNT(step); k++)
      if (i + step[k] >= 0 && i + step[k] < POINTS)
        PetscCall(MatSetValue(A, Place(i, shuffle), Place(i + step[k], shuffle), 1, INSERT_VALUES));
  PetscCall(Assemble(A));
  PetscCall(MICMatGetPattern(A, &csr));
  Expect(!MICOrderJudge(&csr, MAT_MICCSR_REORDER_AUTO, false), "one product is reordered");
  const MatMICCSROrder reason = MICOrderJudge(&csr, MAT_MICCSR_REORDER_AUTO, true);

  Expect(reason == (shuffle ? MAT_MICCSR_ORDER_FOR_LOCALITY : MAT_MICCSR_ORDER_KEPT), "the reason for a series is %d",
         reason);
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The oracle is the same method in the program's order. Neither matrix is on a lattice, whose boxes read the indices.
 */
static PetscErrorCode CheckMethod(Mat A, const char method[])
{
  char options[128];
  PC   pc[2];
  Vec  image[2];

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscSNPrintf(options, sizeof options, "%s precision full -mat_miccsr_threads 1 -mat_miccsr_reorder %s",
                            method, k ? "always" : "never"));
    PetscCall(CreatePC(A, options, &pc[k]));
    PetscCall(ApplyToUniform(pc[k], 1, &image[k]));
  }
  PetscCall(ExpectInView((PetscObject)pc[1], "reordered inside the copy, as asked"));
  PetscCall(ExpectClose(image[1], image[0], 1e-10, "the reordered preconditioner's image"));
  PetscCall(CheckLinear(pc[1], A, ROUNDING));
  PetscCall(CheckThreads(A, options, image[1], 2));
  for (int k = 0; k < 2; k++) {
    PetscCall(PCDestroy(&pc[k]));
    PetscCall(VecDestroy(&image[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestOrder(void)
{
  static const char *const methods[] = {"type multilevel", "type uniform levels 4", "weights gmres levels 5",
                                        "type pruned levels 2", "sum series levels 1"};
  static const Shape       shapes[]  = {{"nodes", Truss, 3 * 25 * 40, 3 * 25 * 40, false},
                                        {"no symmetry", Scattered, 3000, 3000, true}};

  PetscFunctionBeginUser;
  if (PetscGlobalSize == 1) PetscCall(CheckChoice());
  for (int k = 0; k < 2 && PetscGlobalSize == 1; k++) PetscCall(CheckChoiceForSeries(k));
  for (int s = 0; s <= COUNT(shapes); s++) {
    Mat A;

    PetscCall(s < COUNT(shapes) ? CreateShape(WORLD, &shapes[s], &A) : CreateGram(WORLD, 4000, 1, &A));
    if (s == 1) PetscCall(MatShift(A, 20));
    for (int m = 0; m < COUNT(methods); m++) {
      Case("%s, %s", s < COUNT(shapes) ? shapes[s].name : "a Gram matrix", methods[m]);
      PetscCall(CheckMethod(A, methods[m]));
    }
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
