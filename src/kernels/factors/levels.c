/*
  A level is a set of rows that do not depend on each other. Levels are found within windows of consecutive rows, so
  that a window's part of b and x stays in cache, and are cut into slices of eight rows of like length.

  The sweeps work on a vector in the order of the slices, where a slice's results are one store. Levels respect both
  triangles, so the backward sweep takes the same slices in reverse.
*/
#include "kernels/factors/levels.h"

/* A window ends once its levels have WIDTH rows in the mean. Wider ones fill and sort their slices better. */
#define LEAST_WINDOW 4096
#define MOST_WINDOW  32768
#define WIDTH        48
#define LENGTHS      32 /* that the sort tells apart, in each triangle */

/* At a row in an earlier level than the last, as at the start of a line. One that needs nothing of the window, as at
   the start of a plane, ends it sooner: the next can then run beside it. */
static bool Ends(PetscInt rows, PetscInt levels, bool independent)
{
  return independent ? rows >= WIDTH / 4 * levels && rows >= LEAST_WINDOW / 2
                     : rows >= PetscMax(LEAST_WINDOW, WIDTH * levels);
}

/* Numbers the levels of the window that starts at row first, from least on, and returns its end */
static PetscInt FindLevels(const MICTriangles *T, PetscInt first, int32_t least, int32_t level[], int32_t *levels)
{
  const MICTriangle *L = &T->lower, *U = &T->upper;
  const PetscInt     last = L->rows - first < MOST_WINDOW ? L->rows : first + MOST_WINDOW;
  PetscInt           i    = first;

  for (*levels = 0; i < last; i++) {
    int32_t own = PetscMax(level[i], least);

    for (PetscInt k = L->begin[i], end = L->end[i]; k < end; k++) own = PetscMax(own, level[L->col[k]] + 1);
    if (i > first && own < level[i - 1] && Ends(i - first, *levels, own == least)) break;
    for (PetscInt k = U->begin[i], end = T->mirrored ? k : U->end[i]; k < end; k++)
      level[U->col[k]] = PetscMax(level[U->col[k]], own + 1);
    level[i] = own;
    *levels  = PetscMax(*levels, own - least + 1);
  }
  return i;
}

/* A stable counting sort of some rows, in their own order if from is NULL. Leaves the end of each key's rows in next.
 */
static inline void Sort(const int32_t key[], int32_t least, int keys, PetscInt first, int n, const int32_t from[],
                        int32_t to[], int next[])
{
  memset(next, 0, ((size_t)keys + 1) * sizeof *next);
  for (int r = 0; r < n; r++) next[key[first + r] - least + 1]++;
  for (int k = 0; k < keys; k++) next[k + 1] += next[k];
  for (int r = 0; r < n; r++) {
    const int32_t i = from ? from[r] : (int32_t)first + r;

    to[next[key[i] - least]++] = i;
  }
}

/* Long rows are told apart more coarsely */
static void KeyByLengths(const MICTriangles *T, PetscInt first, PetscInt end, int32_t key[])
{
  PetscInt64 entries = 0;
  int        shift   = 0;

  for (PetscInt i = first; i < end; i++) entries += MICTriangleLength(&T->lower, i);
  while (entries >> shift > (PetscInt64)(end - first) * LENGTHS / 3) shift++;
  for (PetscInt i = first; i < end; i++)
    key[i] = (int32_t)(PetscMin(MICTriangleLength(&T->lower, i) >> shift, LENGTHS - 1) * LENGTHS +
                       PetscMin(MICTriangleLength(&T->upper, i) >> shift, LENGTHS - 1));
}

static double AddSlice(const MICTriangle *T, const int32_t row[], int32_t first, int rows, MICSweep *sweep)
{
  PetscInt steps = 0;

  for (int l = 0; l < rows; l++) steps = PetscMax(steps, MICTriangleLength(T, row[first + l]));
  sweep->unit[sweep->units++] = (MICUnit){first, (uint32_t)steps, (uint32_t)rows, false};
  return MICUnitCost(true, rows, steps);
}

/* Until a window's rows have their places, that array holds their keys */
static double PlanWindows(const MICTriangles *T, int32_t level[], int32_t byLength[], int next[], MICLevels *f,
                          MICSweep sweep[2])
{
  const PetscInt n       = T->lower.rows;
  double         cost    = 0;
  int            windows = 0;

  for (int32_t first = 0, least = 0; first < n; windows++) {
    const int     before = sweep->units;
    int32_t       levels;
    const int32_t end = (int32_t)FindLevels(T, first, least, level, &levels);

    KeyByLengths(T, first, end, f->place);
    Sort(f->place, 0, LENGTHS * LENGTHS, first, end - first, NULL, byLength, next);
    Sort(level, least, levels, first, end - first, byLength, f->row + first, next);
    for (int32_t p = first; p < end; p++) f->place[f->row[p]] = p;
    for (int k = 0, at = 0; k < levels; at = next[k++])
      for (; at < next[k]; at += MIC_LANES)
        for (int s = 0; s < 2; s++)
          cost += AddSlice(s ? &T->upper : &T->lower, f->row, first + at, PetscMin(MIC_LANES, next[k] - at), &sweep[s]);
    sweep[0].unit[before].opens = sweep[1].unit[sweep[1].units - 1].opens = true;
    f->widest                                                             = PetscMax(f->widest, end - first);
    first                                                                 = end;
    least += levels;
  }
  sweep[0].window = sweep[1].window = n / PetscMax(windows, 1);
  return cost;
}

double MICLevelsPlan(const MICTriangles *T, MICLevels *f, MICSweep sweep[2])
{
  const size_t n     = (size_t)T->lower.rows;
  int32_t     *level = MICAllocateZeros(n + 1, sizeof *level), *byLength = MICAllocate(MOST_WINDOW, sizeof *byLength);
  int         *next = MICAllocate(MOST_WINDOW + 1, sizeof *next);
  double       cost = HUGE_VAL;

  *f = (MICLevels){MICAllocate(n, sizeof *f->row), MICAllocate(n, sizeof *f->place), 0};
  if (level && byLength && next && f->row && f->place) cost = PlanWindows(T, level, byLength, next, f, sweep);
  for (MICUnit *low = sweep[1].unit, *high = low + sweep[1].units - 1; low < high; low++, high--) {
    const MICUnit held = *low;

    *low  = *high;
    *high = held;
  }
  MICFree(level);
  MICFree(byLength);
  MICFree(next);
  return cost;
}

/* Lanes are padded with zeros in the columns of the slice's longest row, whose results are sure to be there. A backward
   slice starts with its rows' entries of the diagonal. */
MIC_INLINE void FillSlices(const MICTriangle *T, const PetscScalar diagonal[], const MICLevels *f,
                           const MICSweep *sweep, const MICSweepTask *task, bool narrow, bool indexes)
{
  const PetscInt    *col   = T->col;
  const PetscScalar *val   = T->val;
  const int32_t     *place = f->place;
  const bool         far   = sweep->far;
  void              *index = sweep->index, *value = sweep->value;
  size_t             indexAt = task->index, valueAt = task->value;

  for (const MICUnit *unit = sweep->unit + task->unit; unit < sweep->unit + task[1].unit; unit++) {
    const int32_t *row = f->row + unit->first, base = MICUnitBase(*unit, sweep->backward, far);
    const size_t   slots   = MICUnitIndices(sweep, *unit);
    int            longest = unit->rows - 1;

    while (MICTriangleLength(T, row[longest]) < unit->steps) longest--;
    for (int l = 0; diagonal && l < MIC_LANES; l++)
      MICValueSet(value, (ptrdiff_t)valueAt++, narrow, diagonal[row[l < unit->rows ? l : 0]]);
    for (int l = 0; l < MIC_LANES; l++) {
      const int32_t     i     = row[l < unit->rows ? l : longest];
      const PetscScalar scale = MICTriangleScale(T, i);
      const PetscInt    end   = T->end[i];
      PetscInt          k = T->begin[i], pad = T->begin[row[longest]] + end - k;
      size_t            slot = (size_t)l;

      for (; k < end; k++, slot += MIC_LANES) {
        MICValueSet(value, (ptrdiff_t)(valueAt + slot), narrow, scale * val[k]);
        if (indexes) MICIndexSet(index, indexAt + slot, far, place[col[k]] - base);
      }
      for (; indexes && slot < slots; slot += MIC_LANES) {
        MICValueSet(value, (ptrdiff_t)(valueAt + slot), narrow, 0);
        MICIndexSet(index, indexAt + slot, far, place[col[pad++]] - base);
      }
    }
    indexAt += slots;
    valueAt += slots;
  }
}

void MICLevelsFill(const MICTriangle *T, const PetscScalar diagonal[], const MICLevels *f, const MICSweep *sweep,
                   const MICSweepTask *task)
{
  if (f->place && sweep->narrow) FillSlices(T, diagonal, f, sweep, task, true, true);
  else if (f->place) FillSlices(T, diagonal, f, sweep, task, false, true);
  else if (sweep->narrow) FillSlices(T, diagonal, f, sweep, task, true, false);
  else FillSlices(T, diagonal, f, sweep, task, false, false);
}
