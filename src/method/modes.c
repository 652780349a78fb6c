#include "method/modes.h"
#include "method/constants.h"

#define LONGEST_ROW 1024 /* that votes */

static bool HasWholeNodes(PetscInt length, const PetscInt col[], PetscInt size)
{
  for (PetscInt k = 0; k < length; k++)
    if (col[k] % size != k % size || (k % size && col[k] != col[k - 1] + 1)) return false;
  return length % size == 0;
}

/* Whether the constant nearly solves this row while the constants of single unknowns are far from it. Such a node is a
   cell of one discontinuous field. */
static bool IsOneField(PetscInt length, const PetscScalar val[], PetscInt size, PetscScalar inverseDiagonal)
{
  PetscScalar sum[LARGEST_NODE] = {0}, total = 0;
  PetscReal   apart = 0;

  for (PetscInt k = 0; k < length; k++) sum[k % size] += val[k] * inverseDiagonal;
  for (PetscInt c = 0; c < size; c++) {
    total += sum[c];
    apart = PetscMax(apart, PetscAbsScalar(sum[c]));
  }
  return apart > MICUnder(NEARLY_NULL) && PetscAbsScalar(total) < PetscSqr(NEARLY_NULL) * apart;
}

/* The largest size for which nearly all rows hold whole nodes of several fields. A row's own pattern is the same on any
 * partition. */
static PetscErrorCode FindNodeSize(const MICSystem *system, PetscInt *size)
{
  const PetscLayout layout                     = system->layout;
  int               votes[LARGEST_NODE + 1][2] = {{0}}; /* for whole nodes, and against fields */

  PetscFunctionBegin;
  for (int s = 0; s < VOTERS && layout->N; s++) {
    const PetscInt i = MICVoter(layout, s) - layout->rstart;
    PetscInt       col[LONGEST_ROW];
    PetscScalar    val[LONGEST_ROW];

    if (i < 0 || i >= layout->n || system->settled[i] || MICRowsCount(&system->rows, i, i + 1) > LONGEST_ROW) continue;
    const PetscInt length = MICRowsGet(&system->rows, i, col, val);
    for (int b = 1; b <= LARGEST_NODE; b++) {
      if (!HasWholeNodes(length, col, b)) continue;
      votes[b][0]++;
      votes[b][1] += IsOneField(length, val, b, MICInverseDiagonal(system, i));
    }
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, votes, 2 * (LARGEST_NODE + 1), MPI_INT, MPI_SUM, layout->comm));
  *size = 1;
  for (int b = 2; b <= LARGEST_NODE; b++)
    if (layout->N % b == 0 && 4 * votes[b][0] > 3 * votes[1][0] && 4 * votes[b][1] < votes[1][0]) *size = b;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Allocate(PetscInt rows, PetscInt count, MICModes *modes)
{
  PetscFunctionBegin;
  modes->count = (int)count;
  modes->value = MICAllocateZeros((size_t)rows * (size_t)count + 1, sizeof *modes->value);
  MICCheckMemory(modes->value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICModesRead(MatNullSpace space, PetscInt n, MICModes *modes)
{
  PetscBool  constant;
  PetscInt   count;
  const Vec *vector;

  PetscFunctionBegin;
  PetscCall(MatNullSpaceGetVecs(space, &constant, &count, &vector));
  if (!count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Allocate(n, PetscMin(count + constant, MIC_MOST_MODES), modes));
  modes->given = PETSC_TRUE;
  for (PetscInt i = 0; i < n && constant; i++) modes->value[(size_t)i * modes->count] = 1;
  for (int k = constant; k < modes->count; k++) {
    const PetscScalar *v;

    PetscCall(VecGetArrayRead(vector[k - constant], &v));
    for (PetscInt i = 0; i < n; i++) modes->value[(size_t)i * modes->count + k] = v[i];
    PetscCall(VecRestoreArrayRead(vector[k - constant], &v));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A null space serves too, if it has a vector for each unknown of a node. Without nodes it is made of
   constants on pieces, which aggregates carry anyway. */
static PetscErrorCode CopyGiven(const MICHints *hints, PetscInt n, MICModes *modes)
{
  const Mat A     = hints->mat;
  PetscInt  count = 0;

  PetscFunctionBegin;
  if (hints->modes.count) {
    PetscCall(Allocate(n, hints->modes.count, modes));
    PetscCall(PetscArraycpy(modes->value, hints->modes.value, (size_t)n * (size_t)modes->count));
    modes->given = PETSC_TRUE;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (A->nullsp) PetscCall(MatNullSpaceGetVecs(A->nullsp, NULL, &count, NULL));
  if (A->nearnullsp) PetscCall(MICModesRead(A->nearnullsp, n, modes));
  else if (modes->size > 1 && count >= modes->size) PetscCall(MICModesRead(A->nullsp, n, modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICRowsPerPoint(const MICHints *c, PetscLayout layout, PetscInt *each)
{
  PetscInt points;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(&c->points, &points, 1, MPIU_INT, MPI_SUM, layout->comm));
  *each = layout->N / PetscMax(1, points);
  if (c->points * *each != layout->n) *each = 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, each, 1, MPIU_INT, MPI_MIN, layout->comm));

  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A translation for each unknown of a node and, if the first are displacements, a rotation in each plane */
static PetscErrorCode CreateRigid(const MICHints *c, PetscInt each, PetscLayout layout, MICModes *modes)
{
  const PetscInt size = modes->size, planes = !each || size < c->dimension ? 0 : c->dimension * (c->dimension - 1) / 2;

  PetscFunctionBegin;
  if (size == 1 || size + planes > MIC_MOST_MODES) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Allocate(layout->n, size + planes, modes));
  modes->given = (PetscBool)(planes > 0);
  for (PetscInt i = 0; i < layout->n; i++) {
    const PetscInt unknown = (layout->rstart + i) % size;
    PetscScalar   *row     = modes->value + (size_t)i * modes->count;

    row[unknown] = 1;
    for (PetscInt from = 0; from < planes; from++) {
      const PetscReal *point = c->xyz + i / each * c->dimension;
      const PetscInt   to    = (from + 1) % c->dimension;

      row[size + from] = unknown == from ? -point[to] : unknown == to ? point[from] : 0;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICModesCreate(const MICHints *hints, const MICSystem *system, MICModes *modes)
{
  PetscInt each = 0;

  PetscFunctionBegin;
  *modes = (MICModes){.size = hints->node, .count = 1};
  if (hints->node < 2) PetscCall(MatGetBlockSize(hints->mat, &modes->size));
  if (hints->dimension) PetscCall(MICRowsPerPoint(hints, system->layout, &each));
  if (hints->dimension && !each)
    PetscCall(PetscInfo(NULL, "The coordinates are not one for each node or row, and are left unused\n"));
  if (each > 1) modes->size = each;
  if (modes->size == 1) PetscCall(FindNodeSize(system, &modes->size));
  PetscCall(CopyGiven(hints, system->layout->n, modes));
  if (!modes->value) PetscCall(CreateRigid(hints, each, system->layout, modes));
  if (!modes->value) modes->size = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* |D^-1 A v| / |v| */
static PetscErrorCode Defect(const MICSystem *system, Vec v, PetscReal *defect)
{
  Vec          image;
  PetscScalar *y;
  PetscReal    size;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(system->mat, NULL, &image));
  PetscCall(MatMult(system->mat, v, image));
  PetscCall(VecGetArray(image, &y));
  for (PetscInt i = 0; i < system->layout->n; i++) y[i] *= MICInverseDiagonal(system, i);
  PetscCall(VecRestoreArray(image, &y));
  PetscCall(VecNorm(image, NORM_2, defect));
  PetscCall(VecNorm(v, NORM_2, &size));
  if (size > 0) *defect /= size;
  PetscCall(VecDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAdmitNullSpace(MatNullSpace space, MICSystem *system)
{
  PetscBool  constant;
  PetscInt   count;
  PetscReal  defect;
  const Vec *vector;
  Vec        ones = NULL;

  PetscFunctionBegin;
  if (!space) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatNullSpaceGetVecs(space, &constant, &count, &vector));
  if (constant) PetscCall(MatCreateVecs(system->mat, &ones, NULL));
  if (constant) PetscCall(VecSet(ones, 1));
  for (PetscInt k = constant ? -1 : 0; k < count; k++) {
    PetscCall(Defect(system, k < 0 ? ones : vector[k], &defect));
    system->null = PetscMax(system->null, PetscMin(defect, ROUGHEST_NULL));
  }
  PetscCall(VecDestroy(&ones));
  PetscFunctionReturn(PETSC_SUCCESS);
}
