/* The sweeps of a triangular solve */
/* Compiled once for each instruction set. Loads are scalar: a gather would wait for the stores just before it. */
#include "kernels/simd/variants.h"
#include "kernels/simd/strip.h"

/* Where a sweep has come to */
typedef struct {
  const MICUnit *unit, *end;
  const char    *value, *index;
} Cursor;

/* The window before a slice's has fetched its part of b or x, which it meets out of order */
MIC_INLINE void SweepSlices(const MICSweep *sweep, Cursor c, const PetscScalar b[], PetscScalar t[], PetscScalar x[],
                            bool backward, bool narrow, bool far)
{
  const size_t    values = MIC_LANES * MICValueSize(narrow);
  const int32_t  *map    = sweep->outer;
  const ptrdiff_t window = sweep->window;

  for (; c.unit < c.end; c.unit++) {
    const MICUnit      unit  = *c.unit;
    const PetscScalar *in    = t + MICUnitBase(unit, backward, far);
    const int32_t     *outer = map + unit.first;
    PetscScalar        lane[MIC_LANES];
    Lanes              sum = backward ? LanesMul(LanesValues(c.value, 0, narrow), LanesLoad(t + unit.first))
                                      : LanesFetch(b, outer, true, false);

    Prefetch(backward ? x + unit.first - window : b + unit.first + window, 0);
    Prefetch(c.index, PREFETCH_BYTES / 4);
    if (backward) Prefetch(c.value, PREFETCH_BYTES);
    if (backward) c.value += values;
    for (int step = 0; step < unit.steps; step++, c.value += values, c.index += MIC_LANES * MICIndexSize(far)) {
      Prefetch(c.value, PREFETCH_BYTES);
      sum = LanesFMA(LanesValues(c.value, 0, narrow), LanesFetch(in, c.index, far, false), sum);
    }
    LanesStore(lane, sum);
    if (unit.rows == MIC_LANES) {
      LanesStore(t + unit.first, sum);
      for (int l = 0; backward && l < MIC_LANES; l++) x[outer[l]] = lane[l];
    } else
      for (int l = 0; l < unit.rows; l++) {
        t[unit.first + l] = lane[l];
        __asm__(""); /* else the compiler calls memcpy() */
        if (backward) x[outer[l]] = lane[l];
      }
  }
}

/* A node's sums: Quad for up to four rows, and else Lanes. Lanes beyond its rows hold the next column, to no effect. */
typedef struct {
  Quad  quad;
  Lanes lanes;
} Sum;

MIC_INLINE void AddColumn(Cursor *c, int rows, PetscScalar entry, Sum *sum, bool narrow)
{
  if (rows > 4) sum->lanes = LanesFMA(LanesValues(c->value, 0, narrow), LanesSplat(entry), sum->lanes);
  else sum->quad = QuadFMA(QuadValues(c->value, 0, narrow), QuadSplat(entry), sum->quad);
  c->value += (size_t)rows * MICValueSize(narrow);
}

MIC_INLINE void AddPair(Cursor *c, int rows, const PetscScalar in[], Sum sum[2], bool narrow, bool far)
{
  Prefetch(c->value, PREFETCH_BYTES);
  if (rows > 4 && !narrow) Prefetch(c->value, PREFETCH_BYTES + MIC_LINE);
  for (int k = 0; k < 2; k++) AddColumn(c, rows, in[MICIndexGet(c->index, k, far)], &sum[k], narrow);
  c->index += 2 * MICIndexSize(far);
}

MIC_INLINE void SolveNode(Cursor *c, int rows, const PetscScalar y[], PetscScalar t[], bool backward, bool narrow,
                          bool far)
{
  const MICUnit      unit  = *c->unit;
  const PetscScalar *in    = t + MICUnitBase(unit, backward, far);
  const Sum          zero  = {QuadSplat(0), LanesSplat(0)};
  Sum                sum[] = {zero, zero, zero, zero};
  PetscScalar        lane[MIC_LANES];

#pragma GCC unroll 8
  for (int r = 0; r < rows; r++) AddColumn(c, rows, y[unit.first + r], &sum[r % 4], narrow);
  if (unit.steps % 4) AddPair(c, rows, in, sum + 2, narrow, far);
  for (int four = 0; four < unit.steps / 4; four++) {
    AddPair(c, rows, in, sum, narrow, far);
    AddPair(c, rows, in, sum + 2, narrow, far);
  }
  if (rows > 4) LanesStore(lane, LanesAdd(LanesAdd(sum[0].lanes, sum[1].lanes), LanesAdd(sum[2].lanes, sum[3].lanes)));
  else QuadStore(lane, QuadAdd(QuadAdd(sum[0].quad, sum[1].quad), QuadAdd(sum[2].quad, sum[3].quad)));
  memcpy(t + unit.first, lane, (size_t)rows * sizeof *t);
}

/* Each height gets loops of known length */
MIC_INLINE void SweepNodes(Cursor c, const PetscScalar y[], PetscScalar t[], bool backward, bool narrow, bool far)
{
  for (; c.unit < c.end; c.unit++)
#pragma GCC unroll 8
    for (int rows = 1; rows <= MIC_LANES; rows++)
      if (c.unit->rows == rows) SolveNode(&c, rows, y, t, backward, narrow, far);
}

MIC_INLINE void Sweep(const MICSweep *sweep, int first, int end, const PetscScalar b[], PetscScalar t[],
                      PetscScalar x[], bool narrow, bool far)
{
  const MICSweepTask *task = &sweep->task[first];
  const Cursor        c    = {sweep->unit + task->unit, sweep->unit + sweep->task[end].unit,
                              (const char *)sweep->value + task->value * MICValueSize(narrow),
                              (const char *)sweep->index + task->index * MICIndexSize(far)};

  if (!sweep->abreast) SweepNodes(c, b, t, sweep->backward, narrow, far);
  else if (sweep->backward) SweepSlices(sweep, c, b, t, x, true, narrow, far);
  else SweepSlices(sweep, c, b, t, x, false, narrow, far);
}

void MIC_PER_ISA(MICSubstitute)(const MICSweep *sweep, int first, int end, const PetscScalar b[], PetscScalar t[],
                                PetscScalar x[])
{
  if (sweep->narrow && sweep->far) Sweep(sweep, first, end, b, t, x, true, true);
  else if (sweep->narrow) Sweep(sweep, first, end, b, t, x, true, false);
  else if (sweep->far) Sweep(sweep, first, end, b, t, x, false, true);
  else Sweep(sweep, first, end, b, t, x, false, false);
}
