#include "kernels/factors/factors.h"
#include "kernels/factors/nodes.h"
#include "kernels/factors/tasks.h"
#include "kernels/simd/isa.h"

#define MOST_ROWS (1 << 27) /* which bound the steps of a unit */
/* Of the two scalar sweeps on the scale of MICUnitCost(), less the fifth that packing must save */
#define CYCLES_PER_ROW   20.0
#define CYCLES_PER_ENTRY 3.0
#define CYCLES_PER_WAIT  5.0 /* of a row that needs the one just before it */
/* Stretches of rows on which nodes are tried before a form is chosen */
#define SAMPLES      16
#define SAMPLED_ROWS 48

typedef struct {
  const MICTriangle *triangle[2];
  PetscInt           entries[2], band; /* the farthest that a column lies from its row */
  PetscInt64         waits;
  int32_t           *list[2]; /* of the nodes' columns */
} Analysis;

static void Measure(Analysis *a)
{
  for (int s = 0; s < 2; s++) {
    const MICTriangle *T = a->triangle[s];

    for (PetscInt i = 0; i < T->rows; i++) {
      a->entries[s] += MICTriangleLength(T, i);
      if (!MICTriangleLength(T, i)) continue;
      const PetscInt first = PetscAbsInt(T->col[T->begin[i]] - i), last = PetscAbsInt(T->col[T->end[i] - 1] - i);

      a->band = PetscMax(a->band, PetscMax(first, last));
      a->waits += PetscMin(first, last) == 1;
    }
  }
}

/* Plans the nodes of evenly spread stretches of rows, and returns what all rows would cost at that rate */
static double PlanNodes(const Analysis *a, int stretches, PetscInt each, MICSweep sweep[2])
{
  const PetscInt n    = a->triangle[0]->rows;
  double         cost = 0;

  for (int s = 0; s < 2; s++) {
    int32_t *mark = MICAllocateZeros((size_t)n, sizeof *mark);

    sweep[s].units = 0;
    if (!mark) return HUGE_VAL;
    for (int k = 0; k < stretches; k++) {
      const PetscInt done = n / stretches * k + (n / stretches - each) / 2;

      cost += MICNodesPlan(a->triangle[s], s ? n - 1 - done : done, each, mark, a->list[s], &sweep[s]);
    }
    MICFree(mark);
  }
  return cost * (double)n / (double)(stretches * each);
}

/* Lists the units of the cheaper form, and says whether that is to be packed */
static bool Plan(const MICTriangles *T, const Analysis *a, unsigned demands, MICFactors *f)
{
  const PetscInt n       = f->rows;
  const double   entries = (double)a->entries[0] + (double)a->entries[1];
  const double   scalar  = CYCLES_PER_ROW * (double)n + CYCLES_PER_ENTRY * entries + CYCLES_PER_WAIT * (double)a->waits;
  const double   nodes =
      n > SAMPLES * SAMPLED_ROWS ? PlanNodes(a, SAMPLES, SAMPLED_ROWS, f->sweep) : PlanNodes(a, 1, n, f->sweep);
  const double ideal =
      2 * (double)n / MIC_LANES * MICUnitCost(true, MIC_LANES, (PetscInt)(entries / 2 / (double)n + 1));

  f->sweep[0].units = f->sweep[1].units = 0;
  const double levels                   = ideal < nodes ? MICLevelsPlan(T, &f->levels, f->sweep) : HUGE_VAL;
  const bool   abreast                  = levels < nodes;

  for (int s = 0; s < 2; s++) {
    f->sweep[s].abreast = abreast;
    if (!abreast && (demands & MIC_FACTORS_HERMITIAN)) f->sweep[s].narrow = false;
    f->sweep[s].far = n > MIC_REACH && a->band + (abreast ? 2 * f->levels.widest : MIC_LANES) >= MIC_REACH;
  }
  return (abreast ? levels : PlanNodes(a, 1, n, f->sweep)) < (demands & MIC_FACTORS_ALWAYS ? HUGE_VAL : scalar);
}

/* Nodes in the natural order work on x itself */
static bool MapVectors(const MICTriangles *T, MICFactors *f)
{
  const bool abreast = f->sweep->abreast;

  if (!abreast && !T->source) return true;
  f->work = MICAllocateZeros((size_t)f->rows + MIC_LANES, sizeof *f->work);
  for (int s = 0; s < 2; s++) {
    const PetscInt *map   = s ? T->target : T->source;
    int32_t        *outer = f->sweep[s].outer = MICAllocateZeros((size_t)f->rows + MIC_LANES, sizeof *outer);

    if (!outer) return false;
    for (int32_t p = 0; p < f->rows; p++) {
      const int32_t i = abreast ? f->levels.row[p] : p;

      outer[p] = map ? (int32_t)map[i] : i;
    }
  }
  return f->work;
}

static size_t IndexBytes(const MICSweep *sweep)
{
  return sweep->task[sweep->tasks].index * MICIndexSize(sweep->far);
}

static size_t ValueBytes(const MICSweep *sweep)
{
  return sweep->task[sweep->tasks].value * MICValueSize(sweep->narrow);
}

static bool LayOut(const Analysis *a, int s, MICFactors *f)
{
  MICSweep *sweep = &f->sweep[s];

  if (!MICSweepCut(a->triangle[s], sweep)) return false;
  sweep->index = MICAllocate(IndexBytes(sweep), 1);
  sweep->value = MICAllocate(ValueBytes(sweep), 1);
  if (!sweep->index || !sweep->value) return false;
  memset((char *)sweep->value + ValueBytes(sweep), 0, MIC_LINE);
  for (int t = 0; t < sweep->tasks && !sweep->abreast; t++) MICNodesIndex(a->list[s], sweep, &sweep->task[t]);
  return true;
}

MICFactors *MICFactorsCreate(const MICTriangles *T, const MICSettings *settings, unsigned demands)
{
  const PetscInt n  = T->lower.rows;
  MICFactors    *f  = n && n < MOST_ROWS ? MICAllocateZeros(1, sizeof *f) : NULL;
  Analysis       a  = {.triangle = {&T->lower, &T->upper}};
  bool           ok = true;

  if (!f) return NULL;
  Measure(&a);
  f->rows    = n;
  f->kernel  = MICKernelsGet(settings->isa)->substitute;
  f->threads = MICThreadsFor(settings->threads, 5.0 * (double)a.entries[0]);
  for (int s = 0; s < 2; s++) { /* the pages that stay untouched cost nothing */
    f->sweep[s] =
        (MICSweep){.backward = s, .narrow = settings->single, .unit = MICAllocateZeros((size_t)n, sizeof(MICUnit))};
    a.list[s] = MICAllocate((size_t)a.entries[s] + (size_t)n, sizeof *a.list[s]);
    ok        = ok && f->sweep[s].unit && a.list[s];
  }
  ok = ok && Plan(T, &a, demands, f) && MapVectors(T, f) && LayOut(&a, 0, f) && LayOut(&a, 1, f);
  for (int s = 0; s < 2; s++) MICFree(a.list[s]);
  ok = ok && MICFactorsFill(f, T);
  for (int s = 0; s < 2; s++) ok = ok && MICSweepSchedule(n, f->threads, &f->sweep[s]);
  MICFree(f->levels.place);
  f->levels.place = NULL;
  if (ok) return f;
  MICFactorsDestroy(f);
  return NULL;
}

typedef struct {
  const MICFactors  *factors;
  const MICSweep    *sweep;
  const MICTriangle *T;
  const PetscScalar *diagonal;
  size_t             widest; /* unit, in values */
} Filling;

static bool FillTasks(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Filling  *f     = context;
  const MICSweep *sweep = f->sweep;
  int32_t        *slot  = MICAllocate(sweep->abreast ? 0 : (size_t)f->factors->rows, sizeof *slot);
  PetscScalar    *dense = MICAllocate(f->widest, sizeof *dense);
  const bool      ok    = slot && dense;

  for (PetscInt t = first; ok && t < end; t++) {
    if (sweep->abreast) MICLevelsFill(f->T, f->diagonal, &f->factors->levels, sweep, &sweep->task[t]);
    else MICNodesFill(f->T, f->diagonal, sweep, &sweep->task[t], slot, dense);
  }
  MICFree(slot);
  MICFree(dense);
  return ok;
}

static bool FillSweep(const MICFactors *f, const MICSweep *sweep, const MICTriangle *T, const PetscScalar diagonal[])
{
  size_t widest = 0;

  for (int u = 0; u < sweep->units && !sweep->abreast; u++)
    widest = PetscMax(widest, MICUnitValues(sweep, sweep->unit[u]));
  return MICDeal(f->threads, sweep->tasks, MIC_EVEN_SHARES, FillTasks, &(Filling){f, sweep, T, diagonal, widest});
}

bool MICFactorsFill(MICFactors *f, const MICTriangles *T)
{
  return FillSweep(f, &f->sweep[0], &T->lower, NULL) && FillSweep(f, &f->sweep[1], &T->upper, T->diagonal);
}

void MICFactorsSolve(MICFactors *f, const PetscScalar b[], PetscScalar x[])
{
  const bool   permutes = f->work && !f->sweep->abreast;
  PetscScalar *t        = f->work ? f->work : x;

  for (PetscInt i = 0; permutes && i < f->rows; i++) t[i] = b[f->sweep[0].outer[i]];
  MICSweepRun(&f->sweep[0], f->kernel, permutes ? t : b, t, NULL);
  MICSweepRun(&f->sweep[1], f->kernel, t, t, x);
  for (PetscInt i = 0; permutes && i < f->rows; i++) x[f->sweep[1].outer[i]] = t[i];
}

void MICFactorsSolveHalf(MICFactors *f, bool backward, const PetscScalar b[], PetscScalar x[])
{
  const int32_t *row = f->levels.row;

  if (!f->sweep->abreast) {
    MICSweepRun(&f->sweep[backward], f->kernel, b, x, x);
    return;
  }
  for (PetscInt p = 0; backward && p < f->rows; p++) f->work[p] = b[row[p]];
  MICSweepRun(&f->sweep[backward], f->kernel, backward ? f->work : b, f->work, x);
  for (PetscInt p = 0; !backward && p < f->rows; p++) x[row[p]] = f->work[p];
}

double MICFactorsBytes(const MICFactors *f)
{
  size_t bytes = f->work ? (size_t)f->rows * (sizeof *f->work + 3 * sizeof(int32_t)) : 0;

  for (const MICSweep *s = f->sweep; s < f->sweep + 2; s++)
    bytes += IndexBytes(s) + ValueBytes(s) + (size_t)s->units * sizeof *s->unit;
  return (double)bytes;
}

void MICFactorsDestroy(MICFactors *f)
{
  if (!f) return;
  for (const MICSweep *s = f->sweep; s < f->sweep + 2; s++) {
    void *const arrays[] = {s->unit, s->task, s->index, s->value, s->outer, s->need, s->done};

    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrays); k++) MICFree(arrays[k]);
  }
  MICFree(f->levels.row);
  MICFree(f->work);
  MICFree(f);
}
