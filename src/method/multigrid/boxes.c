/*
  Boxes of 2 x 2 x 2 points, or 2 x 2 in the plane, need no search, and keep the coarse matrices stencils.

  The axes are guessed from the distances j - i that most rows hold. A wrong guess does no harm, since the boxes are
  judged as pairs are: by the strength of the tie between their two halves, along each axis.
*/
#include "dist/parts.h"
#include "kernels/base/hash.h"
#include "method/multigrid/coarsening.h"
#include "method/multigrid/constants.h"

#define AXES         3
#define SAMPLES      31 /* rows that vote on the distances */
#define MOST_OFFSETS 32 /* to the right of the diagonal, in a stencil */

typedef struct {
  int      axes;
  PetscInt points[AXES], stride[AXES], boxes[AXES];
} Lattice;

static int Holders(const PetscInt offset[], PetscInt wanted)
{
  int count = 0;

  for (int k = 0; k < SAMPLES * MOST_OFFSETS; k++) count += offset[k] == wanted;
  return count;
}

/* The positive distances of some rows, or zeros for a row that is no stencil's */
static PetscErrorCode SampleOffsets(const MICRows *A, PetscInt offset[])
{
  const PetscLayout layout = A->rowLayout;

  PetscFunctionBegin;
  for (int s = 0; s < SAMPLES; s++) {
    const PetscInt row = (PetscInt)(MICMix((uint64_t)s + 1) % (uint64_t)layout->N), i = row - layout->rstart;
    PetscInt       col[2 * MOST_OFFSETS], *next                                       = offset + s * MOST_OFFSETS;

    if (i < 0 || i >= layout->n || MICRowsCount(A, i, i + 1) > 2 * MOST_OFFSETS) continue;
    const PetscInt length = MICRowsGet(A, i, col, NULL);
    for (PetscInt k = PetscMax(0, length - MOST_OFFSETS); k < length; k++) *next++ = PetscMax(0, col[k] - row);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, offset, SAMPLES * MOST_OFFSETS, MPIU_INT, MPI_SUM, layout->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each stride is the least common distance that the one before divides, and that divides the rows */
static PetscErrorCode FindLattice(const MICRows *A, Lattice *g)
{
  const PetscInt rows                           = A->rowLayout->N;
  PetscInt       offset[SAMPLES * MOST_OFFSETS] = {0};

  PetscFunctionBegin;
  *g = (Lattice){.points = {1, 1, 1}, .stride = {1, rows, rows}};
  PetscCall(SampleOffsets(A, offset));
  if (Holders(offset, 1) <= SAMPLES / 3) PetscFunctionReturn(PETSC_SUCCESS);
  for (g->axes = 1; g->axes < AXES; g->axes++) {
    PetscInt *stride = &g->stride[g->axes];

    for (const PetscInt *d = offset; d < offset + SAMPLES * MOST_OFFSETS; d++)
      if (*d > 2 * stride[-1] && *d < *stride && *d % stride[-1] == 0 && rows % *d == 0 &&
          Holders(offset, *d) > SAMPLES / 3)
        *stride = *d;
    if (*stride == rows) break;
  }
  for (int a = 0; a < AXES; a++) {
    g->points[a] = (a + 1 < AXES ? g->stride[a + 1] : rows) / g->stride[a];
    g->boxes[a]  = (g->points[a] + 1) / 2;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscInt Coordinate(const Lattice *g, PetscInt row, int axis)
{
  return row / g->stride[axis] % g->points[axis];
}

static PetscInt BoxOf(const Lattice *g, PetscInt row)
{
  PetscInt box = 0;

  for (int a = AXES - 1; a >= 0; a--) box = box * g->boxes[a] + Coordinate(g, row, a) / 2;
  return box;
}

enum { TIE, LOW_MASS, HIGH_MASS, WEIGHTS };

/* Adds a row's part to what is known of the cut through its box along each axis */
static void WeighRow(const MICSystem *system, const Lattice *g, PetscInt i, PetscReal cut[AXES][WEIGHTS])
{
  const PetscInt row = system->layout->rstart + i, box = BoxOf(g, row);
  PetscInt       col[2 * MOST_OFFSETS], length         = 0;
  PetscScalar    val[2 * MOST_OFFSETS];

  if (system->settled[i]) return;
  const PetscReal mass = PetscRealPart(1 / MICInverseDiagonal(system, i));
  if (MICRowsCount(&system->rows, i, i + 1) <= 2 * MOST_OFFSETS) length = MICRowsGet(&system->rows, i, col, val);
  for (int axis = 0; axis < g->axes; axis++) cut[axis][Coordinate(g, row, axis) % 2 ? HIGH_MASS : LOW_MASS] += mass;
  for (PetscInt k = 0; k < length; k++) {
    if (BoxOf(g, col[k]) != box) continue;
    for (int axis = 0; axis < g->axes; axis++)
      if (Coordinate(g, col[k], axis) != Coordinate(g, row, axis)) cut[axis][TIE] -= PetscRealPart(val[k]) / 2;
  }
}

static void WeighBox(const MICSystem *system, const Lattice *g, PetscInt anyRow, PetscReal cut[AXES][WEIGHTS])
{
  PetscInt corner = 0, side[AXES];

  for (int a = 0; a < AXES; a++) {
    const PetscInt least = Coordinate(g, anyRow, a) / 2 * 2;

    corner += least * g->stride[a];
    side[a] = PetscMin(2, g->points[a] - least);
  }
  for (PetscInt k = 0; k < side[0] * side[1] * side[2]; k++) {
    const PetscInt row =
        corner + k % side[0] + k / side[0] % side[1] * g->stride[1] + k / side[0] / side[1] * g->stride[2];

    if (row >= system->layout->rstart && row < system->layout->rend)
      WeighRow(system, g, row - system->layout->rstart, cut);
  }
}

static PetscErrorCode JudgeBoxes(const MICSystem *system, const Lattice *g, PetscBool *good)
{
  const int boxes = (int)PetscMin(JUDGED_BOXES, system->layout->N / 16 + 1);
  PetscReal(*cut)[AXES][WEIGHTS], squares = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(boxes, &cut));
  for (int b = 0; b < boxes; b++)
    WeighBox(system, g, (PetscInt)(MICMix((uint64_t)b + 1) % (uint64_t)system->layout->N), cut[b]);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, cut, boxes * AXES * WEIGHTS, MPIU_REAL, MPIU_SUM, system->layout->comm));
  for (int b = 0; b < boxes; b++) {
    PetscReal weakest = EVEN_CUT;

    for (int c = 0; c < AXES; c++) {
      const PetscReal *w = cut[b][c];

      if (w[LOW_MASS] != 0 && w[HIGH_MASS] != 0)
        weakest = PetscMin(weakest, w[TIE] / w[LOW_MASS] + w[TIE] / w[HIGH_MASS]);
    }
    squares += PetscSqr(EVEN_CUT / PetscMax(weakest, PETSC_SMALL));
  }
  *good = (PetscBool)(squares < UNEVEN_CUTS * boxes);
  PetscCall(PetscFree(cut));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const MICSystem *system;
  const Lattice   *lattice;
  PetscInt        *box;
  PetscInt        *corners; /* of each part: the boxes whose first corner is in it */
} Filling;

/* Gives each row its box, a line at a time */
static void FillPart(const void *context, int part, PetscInt first, PetscInt end)
{
  const Filling  f      = *(const Filling *)context;
  const Lattice *g      = f.lattice;
  const PetscInt offset = f.system->layout->rstart, length = g->points[0];
  PetscInt       corners = 0;

  for (PetscInt line = first - (offset + first) % length; line < end; line += length) {
    const PetscInt firstBox = BoxOf(g, offset + line);
    const bool     leads    = Coordinate(g, offset + line, 1) % 2 == 0 && Coordinate(g, offset + line, 2) % 2 == 0;

    for (PetscInt x = PetscMax(0, first - line); x < PetscMin(length, end - line); x++) {
      f.box[line + x] = f.system->settled[line + x] ? -1 : firstBox + x / 2;
      corners += leads && x % 2 == 0;
    }
  }
  f.corners[part] = corners;
}

/* They do if there is a grid, and they would not cut across the strong links */
static PetscErrorCode Suits(const MICSystem *system, const MICModes *modes, PetscBool *suits)
{
  Lattice g;

  PetscFunctionBegin;
  *suits = PETSC_FALSE;
  if (modes->value || system->reordered) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FindLattice(&system->rows, &g));
  if (g.axes > 1) PetscCall(JudgeBoxes(system, &g, suits));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Aggregate(const MICSystem *system, PETSC_UNUSED const MICModes *modes, MICAggregates *aggregates,
                                PETSC_UNUSED MICRows *sums)
{
  PetscInt *box = MICAllocate((size_t)system->layout->n, sizeof *box);
  PetscInt  corners[MIC_PARTS];
  Lattice   g;

  PetscFunctionBegin;
  MICCheckMemory(box);
  PetscCall(FindLattice(&system->rows, &g));
  const int parts =
      MICRunParts(&system->settings, system->layout->n, 2, FillPart, &(Filling){system, &g, box, corners});

  PetscCall(MICAggregatesCreate(system->layout, box, MICCountParts(parts, corners), 1, aggregates));
  aggregates->regular = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MICCoarsening MICBoxes = {.name = "boxes", .suits = Suits, .aggregate = Aggregate};
