/* The matrices of the tests. A maker lists a row's entries in any order; duplicates are summed. */
#include "check.h"

#define WIDTH 19 /* of the grids, so that their lines do not fit strips */

static uint64_t Key(PetscInt i, PetscInt j)
{
  uint64_t state = (uint64_t)i * 2654435761u + (uint64_t)j;

  return Draw(&state, UINT64_MAX);
}

static PetscReal Positive(PetscInt i, PetscInt j)
{
  return 0.2 + (PetscReal)(Key(PetscMin(i, j), PetscMax(i, j)) % 1000003) / 5e5;
}

static PetscScalar Any(PetscInt i, PetscInt j)
{
  uint64_t state = Key(i, j);

  return DrawScalar(&state);
}

typedef enum { CONSTANT, SYMMETRIC, GENERAL, FLOATING } Kind;

/* Seven points on a WIDTH x WIDTH x anything grid, diagonally dominant */
static PetscInt Stencil(Kind kind, PetscInt rows, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const PetscInt stride[] = {1, WIDTH, WIDTH * WIDTH};
  PetscInt       n        = 1;

  col[0] = i;
  val[0] = 0;
  for (int k = 0; k < 6; k++) {
    const PetscInt    j      = i + (k % 2 ? stride[k / 2] : -stride[k / 2]);
    const bool        inside = j >= 0 && j < rows && (k / 2 == 2 || j / stride[k / 2 + 1] == i / stride[k / 2 + 1]);
    const PetscScalar weight = kind == CONSTANT ? 1 : Positive(i, j) * (kind == GENERAL ? 1.5 + Any(i, j) / 2 : 1);

    if (inside || kind != FLOATING) val[0] += PetscAbsScalar(weight);
    col[n] = j;
    val[n] = -weight;
    n += inside;
  }
  return n;
}

#define MAKER(name)                                                                                                    \
  PetscInt name(PETSC_UNUSED PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])

MAKER(ConstantStencil)
{
  return Stencil(CONSTANT, rows, i, col, val);
}

MAKER(SymmetricStencil)
{
  return Stencil(SYMMETRIC, rows, i, col, val);
}

MAKER(GeneralStencil)
{
  return Stencil(GENERAL, rows, i, col, val);
}

/* Singular, with the constants as its null space */
MAKER(Neumann)
{
  return Stencil(FLOATING, rows, i, col, val);
}

/* Positive definite, with three coupled unknowns a node */
MAKER(Elastic)
{
  PetscInt       node[7];
  PetscScalar    weight[7];
  const PetscInt n = Stencil(SYMMETRIC, rows / 3, i / 3, node, weight);

  for (PetscInt k = 0; k < 3 * n; k++) {
    col[k] = 3 * node[k / 3] + k % 3;
    val[k] = weight[k / 3] * (k % 3 == i % 3 ? 1 : 0.6);
  }
  return 3 * n;
}

/* Nodes of 1, 2, 3, 3, 6 and 9 unknowns, with dense blocks between some of them */
MAKER(Nodes)
{
  static const PetscInt begin[] = {0, 1, 3, 6, 9, 15, 24};
  PetscInt              node = i / 24 * 6, n = 0;

  while (begin[node % 6 + 1] <= i % 24) node++;
  for (int k = 0; k < 7; k++) {
    const PetscInt other = k ? PetscAbsInt(node + (PetscInt)(Key(node, k) % 90) - 45) : node;

    for (PetscInt j = other / 6 * 24 + begin[other % 6]; j < PetscMin(cols, other / 6 * 24 + begin[other % 6 + 1]);
         j++) {
      col[n]   = j;
      val[n++] = Any(i, j);
    }
  }
  return n;
}

static PetscInt Scatter(PetscInt length, PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  for (PetscInt k = 0; k < length && cols; k++) {
    col[k] = (PetscInt)((k % 4 == 3 ? Key(i, k) : (uint64_t)i + Key(i, k) % 200) % (uint64_t)cols);
    val[k] = Any(k, i);
  }
  return cols ? length : 0;
}

/* Most columns near the diagonal, and some anywhere */
MAKER(Scattered)
{
  return Scatter(1 + (PetscInt)(Key(i, -1) % 14), cols, i, col, val);
}

MAKER(PowerLaw)
{
  return Scatter(PetscMin(cols, 1500 / (1 + (PetscInt)(Key(i, -1) % 1500))), cols, i, col, val);
}

/* Mostly empty rows, and stored zeros */
MAKER(Gappy)
{
  const PetscInt n = Scatter(Key(i, -1) % 7 ? 0 : 9, cols, i, col, val);

  for (PetscInt k = 0; k < n; k += 3) val[k] = 0;
  return n;
}

/* Values that single precision holds */
MAKER(Graph)
{
  const PetscInt n = Scattered(rows, cols, i, col, val);

  for (PetscInt k = 0; k < n; k++) val[k] = 1;
  return n;
}

MAKER(Dense)
{
  for (PetscInt j = 0; j < cols; j++) val[col[j] = j] = Any(i, j);
  return cols;
}

/* Positive definite, with one dense row and column */
MAKER(Arrow)
{
  const PetscInt hub = rows / 3, n = i == hub ? cols : 2;

  for (PetscInt k = 0; k < n; k++) {
    col[k] = i == hub ? k : k ? i : hub;
    val[k] = col[k] != i ? -Positive(i, col[k]) : i == hub ? 2 * (PetscReal)rows : 2 + Positive(i, i);
  }
  return n;
}

MAKER(Diagonal)
{
  col[0] = i;
  val[0] = Positive(i, i);
  return 1;
}

PetscErrorCode CreateShape(MPI_Comm comm, const Shape *shape, Mat *A)
{
  PetscInt    *col, *length, local[2] = {shape->rows, shape->cols}, begin = 0;
  PetscScalar *val;
  PetscMPIInt  ranks, rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  const int      idle = shape->idleRank && ranks > 1, place = rank - idle;
  const PetscInt unit = shape->make == Elastic ? 3 : 1;
  for (int side = 1; side >= 0; side--) {
    begin       = place < 0 ? 0 : local[side] / unit * place / (ranks - idle) * unit;
    local[side] = local[side] / unit * (place + 1) / (ranks - idle) * unit - begin;
  }
  PetscCall(PetscMalloc3(shape->cols + 64, &col, shape->cols + 64, &val, 2 * local[0] + 1, &length));
  PetscCall(MatCreate(comm, A));
  PetscCall(MatSetSizes(*A, local[0], local[1], shape->rows, shape->cols));
  PetscCall(MatSetType(*A, MATAIJ));
  PetscCall(MatSetBlockSize(*A, unit));
  for (PetscInt i = 0; i < local[0]; i++) {
    const PetscInt n = shape->make(shape->rows, shape->cols, begin + i, col, val);

    length[i]            = PetscMin(n, local[1]);
    length[local[0] + i] = PetscMin(n, shape->cols - local[1]);
  }
  PetscCall(MatSeqAIJSetPreallocation(*A, 0, length));
  PetscCall(MatMPIAIJSetPreallocation(*A, 0, length, 0, length + local[0]));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  for (PetscInt i = begin; i < begin + local[0]; i++)
    PetscCall(MatSetValues(*A, 1, &i, shape->make(shape->rows, shape->cols, i, col, val), col, val, ADD_VALUES));
  PetscCall(Assemble(*A));
  PetscCall(PetscFree3(col, val, length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateSquare(RowMaker *make, PetscInt rows, Mat *A)
{
  return CreateShape(WORLD, &(Shape){NULL, make, rows, rows, false}, A);
}

/* A sum of random rank-one elements of four unknowns: positive definite, far from diagonally dominant, badly scaled */
PetscErrorCode CreateGram(MPI_Comm comm, PetscInt rows, uint64_t seed, Mat *A)
{
  PetscInt begin, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(comm, PETSC_DECIDE, PETSC_DECIDE, rows, rows, 48, NULL, 48, NULL, A));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatGetOwnershipRange(*A, &begin, &end));
  for (PetscInt e = 0; e < 2 * rows; e++) {
    PetscInt    at[4];
    PetscScalar v[4];

    for (int k = 0; k < 4; k++) {
      at[k] = (e / 2 + (k ? 7 * k + (PetscInt)Draw(&seed, 7) : 0)) % rows;
      v[k]  = DrawScalar(&seed) * PetscPowRealInt(3, at[k] % 5);
    }
    for (int k = 0; k < 16; k++)
      if (at[k / 4] >= begin && at[k / 4] < end)
        PetscCall(MatSetValue(*A, at[k / 4], at[k % 4], v[k / 4] * PetscConj(v[k % 4]), ADD_VALUES));
  }
  PetscCall(Assemble(*A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateOurs(Mat aij, Mat *A)
{
  return MatConvert(aij, MATMICCSR, MAT_INITIAL_MATRIX, A);
}
