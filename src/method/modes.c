#include "method/modes.h"
#include "kernels/base/hash.h"
#include "kernels/base/schedule.h"

#define LARGEST_NODE 6                             /* that is looked for in a pattern */
#define SAMPLES      256                           /* rows that vote on it */
#define LONGEST_ROW  1024                          /* that votes */
#define DEPENDENT    (1e6 * PETSC_MACHINE_EPSILON) /* what is left of a mode that the earlier ones span */

#define ROUGHEST_NULL 1e-5 /* above this the inverse of an eigenvalue does no harm, and slow modes begin */

static bool HasWholeNodes(PetscInt length, const PetscInt col[], PetscInt size)
{
  for (PetscInt k = 0; k < length; k++)
    if (col[k] % size != k % size || (k % size && col[k] != col[k - 1] + 1)) return false;
  return length % size == 0;
}

/* The largest size for which nearly all rows hold whole nodes. A row's own pattern is the same on any partition. */
static PetscErrorCode FindNodeSize(const MCSystem *system, PetscInt *size)
{
  const PetscLayout layout                  = system->layout;
  int               votes[LARGEST_NODE + 1] = {0};

  PetscFunctionBegin;
  for (int s = 0; s < SAMPLES && layout->N; s++) {
    const PetscInt i = (PetscInt)(MICMix((uint64_t)s + 1) % (uint64_t)layout->N) - layout->rstart;
    PetscInt       col[LONGEST_ROW];

    if (i < 0 || i >= layout->n || system->settled[i] || MICRowsCount(&system->rows, i, i + 1) > LONGEST_ROW) continue;
    const PetscInt length = MICRowsGet(&system->rows, i, col, NULL);
    for (int b = 1; b <= LARGEST_NODE; b++) votes[b] += HasWholeNodes(length, col, b);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, votes, LARGEST_NODE + 1, MPI_INT, MPI_SUM, layout->comm));
  *size = 1;
  for (int b = 2; b <= LARGEST_NODE; b++)
    if (layout->N % b == 0 && 4 * votes[b] > 3 * votes[1]) *size = b;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Allocate(PetscInt rows, PetscInt count, MCModes *modes)
{
  PetscFunctionBegin;
  modes->count = (int)count;
  modes->value = MICAllocateZeros((size_t)rows * (size_t)count + 1, sizeof *modes->value);
  MICCheckMemory(modes->value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A null space serves too, if it has a vector for each unknown of a node. Without nodes it is made of
   constants on pieces, which lumps carry anyway. */
static PetscErrorCode CopyNullSpace(Mat A, PetscInt n, MCModes *modes)
{
  MatNullSpace space = A->nearnullsp ? A->nearnullsp : A->nullsp;
  PetscBool    constant;
  PetscInt     count;
  const Vec   *vector;

  PetscFunctionBegin;
  if (!space) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatNullSpaceGetVecs(space, &constant, &count, &vector));
  if (!count || (!A->nearnullsp && (count < modes->size || modes->size == 1))) PetscFunctionReturn(PETSC_SUCCESS);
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

/* How many rows share a point, or 0 if the points do not match the rows */
static PetscErrorCode MatchCoordinates(const MCCoordinates *c, PetscLayout layout, PetscInt *each)
{
  PetscInt points;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(&c->points, &points, 1, MPIU_INT, MPI_SUM, layout->comm));
  *each = layout->N / PetscMax(1, points);
  if (c->points * *each != layout->n) *each = 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, each, 1, MPIU_INT, MPI_MIN, layout->comm));
  if (!*each) PetscCall(PetscInfo(NULL, "The coordinates are not one for each node or row, and are left unused\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A translation for each unknown of a node and, if the first are displacements, a rotation in each plane */
static PetscErrorCode CreateRigid(const MCCoordinates *c, PetscInt each, PetscLayout layout, MCModes *modes)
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

PetscErrorCode MCModesCreate(Mat A, const MCCoordinates *coordinates, const MCSystem *system, MCModes *modes)
{
  PetscInt each = 0;

  PetscFunctionBegin;
  *modes = (MCModes){.count = 1};
  PetscCall(MatGetBlockSize(A, &modes->size));
  if (coordinates->dimension) PetscCall(MatchCoordinates(coordinates, system->layout, &each));
  if (each > 1) modes->size = each;
  if (modes->size == 1) PetscCall(FindNodeSize(system, &modes->size));
  PetscCall(CopyNullSpace(A, system->layout->n, modes));
  if (!modes->value) PetscCall(CreateRigid(coordinates, each, system->layout, modes));
  if (!modes->value) modes->size = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* |D^-1 A v| / |v| */
static PetscErrorCode Defect(const MCSystem *system, Vec v, PetscReal *defect)
{
  Vec          image;
  PetscScalar *y;
  PetscReal    size;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(system->mat, NULL, &image));
  PetscCall(MatMult(system->mat, v, image));
  PetscCall(VecGetArray(image, &y));
  for (PetscInt i = 0; i < system->layout->n; i++) y[i] *= MCInverseDiagonal(system, i);
  PetscCall(VecRestoreArray(image, &y));
  PetscCall(VecNorm(image, NORM_2, defect));
  PetscCall(VecNorm(v, NORM_2, &size));
  if (size > 0) *defect /= size;
  PetscCall(VecDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCAdmitNullSpace(MatNullSpace space, MCSystem *system)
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

/* The products of mode k with each mode, over the local rows of a slot */
static void Multiply(const MCModes *modes, const MICSparse *members, PetscInt slot, int k, const PetscScalar mass[],
                     PetscScalar dot[])
{
  for (int c = 0; c < modes->count; c++) dot[c] = 0;
  for (PetscInt m = members->start[slot]; m < members->start[slot + 1]; m++) {
    const PetscScalar *row = modes->value + (size_t)members->col[m] * modes->count,
                      left = mass[members->col[m]] * PetscConj(row[k]);

    for (int c = k; c < modes->count; c++) dot[c] += left * row[c];
  }
}

/* Fills row k of the slot's triangle R from those products, normalises mode k, and takes it out of the later ones */
static void Eliminate(const MCModes *modes, const MICSparse *members, PetscInt slot, int k, const PetscScalar dot[],
                      PetscScalar R[])
{
  const int count = modes->count;
  PetscReal whole = PetscRealPart(dot[k]);

  for (int r = 0; r < k; r++) whole += PetscSqr(PetscAbsScalar(R[r * count + k]));
  const PetscReal inverse =
      PetscRealPart(dot[k]) > PetscSqr(DEPENDENT) * whole ? 1 / PetscSqrtReal(PetscRealPart(dot[k])) : 0;
  for (int c = k; c < count; c++) R[k * count + c] = inverse * dot[c];
  for (PetscInt m = members->start[slot]; m < members->start[slot + 1]; m++) {
    PetscScalar *row = modes->value + (size_t)members->col[m] * count;

    row[k] *= inverse;
    for (int c = k + 1; c < count; c++) row[c] -= row[k] * R[k * count + c];
  }
}

/* Modified Gram-Schmidt, on all lumps at once */
PetscErrorCode MCModesSplit(MCModes *modes, const MICLumps *lumps, const PetscScalar mass[], int threads,
                            MCModes *coarse)
{
  const MICSparse *members = &lumps->members;
  const size_t     count   = (size_t)modes->count;
  PetscScalar     *dot;

  PetscFunctionBegin;
  *coarse = (MCModes){.size = modes->count, .count = modes->count};
  if (!modes->value) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Allocate(members->rows * modes->count, modes->count, coarse));
  PetscCall(PetscMalloc1((members->rows + 1) * count, &dot));
  for (int k = 0; k < modes->count; k++) {
#pragma omp parallel for schedule(static) num_threads(MICThreadsFor(threads, (double)members->cols))
    for (PetscInt s = 0; s < members->rows; s++) Multiply(modes, members, s, k, mass, dot + s * count);
    PetscCall(MICLumpsReduce(lumps, modes->count, dot));
#pragma omp parallel for schedule(static) num_threads(MICThreadsFor(threads, (double)members->cols))
    for (PetscInt s = 0; s < members->rows; s++)
      Eliminate(modes, members, s, k, dot + s * count, coarse->value + s * count * count);
  }
  PetscCall(PetscFree(dot));
  PetscFunctionReturn(PETSC_SUCCESS);
}
