/*
  Applies a polynomial: Algorithms 10 and 11 of the thesis, whose levels of tasks are the steps here.

  With uniform probabilities every task stops at the same level, and tasks that meet in a state merge by linearity.
  A step is then one product with the preconditioned operator K, fused with the recurrence of its weights:

    z' = z + momentum (z - z_before) + gain (h - K z)

  From zero, the first step is gain h, and is never stored. Each step overwrites the last but one.
*/
#include "method/polynomial/smoother.h"

enum { SOURCE, RESULT, SPARE, VECTORS }; /* the work vectors of one column */

/* Step k, for k > 0 if the start is zero */
static MICUpdate Recur(const MICPolynomial *p, PetscInt k, const MICSmoothing *s)
{
  const PetscScalar  first = p->step[0].gain, momentum = p->step[k].momentum, gain = p->step[k].gain;
  const PetscScalar *h       = s->h;
  const bool         toSpare = s->fromGuess ? k % 2 == 0 : (p->count - k) % 2 == 0;
  PetscScalar       *z = toSpare ? s->z : s->spare, *next = toSpare ? s->spare : s->z;

  if (k == 1 && !s->fromGuess)
    return (MICUpdate){.x = h, .y = next, .alpha = -gain * first, .beta = {(1 + momentum) * first + gain}, .term = {h}};
  if (k == 2 && !s->fromGuess)
    return (MICUpdate){
        .x = z, .y = next, .alpha = -gain, .beta = {1 + momentum, gain - momentum * first}, .term = {z, h}};
  return (MICUpdate){.x     = z,
                     .y     = next,
                     .alpha = -gain,
                     .beta  = {1 + momentum, gain, -momentum},
                     .term  = {z, h, momentum != 0 ? next : NULL}};
}

/* Turns an update into the one that delivers the result */
static MICUpdate Deliver(const MICSmoothing *s, MICUpdate u)
{
  if (!s->y) return u;
  u.alpha *= s->factor;
  for (int k = 0; k < MIC_TERMS; k++) u.beta[k] *= s->factor;
  u.y     = s->y;
  u.scale = s->scale;
  u.add   = s->add;
  return u;
}

/* The residual is one more step */
static MICUpdate Step(const MICPolynomial *p, PetscInt k, const MICSmoothing *s)
{
  if (k == p->count) return (MICUpdate){.x = s->z, .y = s->spare, .alpha = -1, .beta = {0, 1}, .term = {s->z, s->h}};
  return k == p->count - 1 ? Deliver(s, Recur(p, k, s)) : Recur(p, k, s);
}

static PetscErrorCode Sweep(MICSmoother *smoother, int count, const MICSmoothing sweep[])
{
  MICBase             *base  = &smoother->base;
  const MICPolynomial *p     = &smoother->polynomial;
  const PetscInt       first = sweep->fromGuess ? 0 : 1, end = p->count + sweep->residual;
  MICUpdate            u[MIC_COLUMNS], *steps;

  PetscFunctionBegin;
  for (int c = 0; c < count && first == p->count; c++) {
    u[c] = Deliver(&sweep[c], (MICUpdate){.x = sweep[c].h, .y = sweep[c].z, .alpha = p->step[0].gain});
    PetscCall(MICVectorUpdate(&base->settings, base->layout->n, &u[c]));
  }
  for (PetscInt k = first; k < end && count > 1; k++) {
    for (int c = 0; c < count; c++) u[c] = Step(p, k, &sweep[c]);
    PetscCall(MICBaseMultiply(base, count, u));
  }
  if (count > 1 || first == end) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(end, &steps));
  for (PetscInt k = first; k < end; k++) steps[k] = Step(p, k, sweep);
  PetscCall(MICBaseMultiplySteps(base, end - first, steps + first));
  PetscCall(PetscFree(steps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = factor right p(K) left b, or y += that. A constant polynomial joins the last pass that there is. */
static PetscErrorCode Precondition(MICSmoother *smoother, PetscReal factor, int count, const PetscScalar *const b[],
                                   PetscScalar *const y[], PetscBool add)
{
  MICBase           *base = &smoother->base;
  const PetscScalar *left = base->scale[MIC_LEFT];
  const bool   flat = smoother->polynomial.count == 1, pre = base->applied[MIC_LEFT], post = base->applied[MIC_RIGHT];
  MICSmoothing sweep[MIC_COLUMNS];
  MICUpdate    before[MIC_COLUMNS], after[MIC_COLUMNS];

  PetscFunctionBegin;
  PetscCall(MICWorkReserve(&smoother->work, base->layout->n, VECTORS * (size_t)count));
  for (int c = 0; c < count; c++) {
    PetscScalar *source = MICWorkVector(&smoother->work, VECTORS * c + SOURCE);

    sweep[c]  = (MICSmoothing){.h      = left || pre || !base->layout->n ? source : b[c],
                               .z      = MICWorkVector(&smoother->work, VECTORS * c + RESULT),
                               .spare  = MICWorkVector(&smoother->work, VECTORS * c + SPARE),
                               .y      = y[c],
                               .factor = factor,
                               .scale  = base->scale[MIC_RIGHT],
                               .add    = add ? y[c] : NULL};
    before[c] = (MICUpdate){.x = b[c], .y = source, .alpha = 1};
    after[c]  = Deliver(&sweep[c], flat ? (MICUpdate){.x = sweep[c].h, .alpha = smoother->polynomial.step[0].gain}
                                        : (MICUpdate){.x = sweep[c].z, .alpha = 1});
    if (post) sweep[c].y = NULL;
    if (left && (pre || post || !flat)) {
      PetscScalar *scaled = pre ? sweep[c].spare : source;

      PetscCall(MICVectorUpdate(&base->settings, base->layout->n,
                                &(MICUpdate){.x = b[c], .y = scaled, .alpha = 1, .scale = left}));
      before[c].x = scaled;
    }
    if (!flat || post) continue;
    after[c].x = before[c].x;
    if (left && !pre) after[c].scale = left;
    if (!pre) PetscCall(MICVectorUpdate(&base->settings, base->layout->n, &after[c]));
  }
  if (pre) PetscCall(base->ops->apply(base, MIC_LEFT, count, flat && !post ? after : before));
  if (!flat) PetscCall(Sweep(smoother, count, sweep));
  if (post) PetscCall(base->ops->apply(base, MIC_RIGHT, count, after));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICSmootherApply(MICSmoother *smoother, int count, const PetscScalar *const b[], PetscScalar *const y[],
                                PetscBool add)
{
  return Precondition(smoother, smoother->base.sign, count, b, y, add);
}

/* The steps of any other base than the diagonal do not act on the grid's own vectors, so they correct them */
PetscErrorCode MICSmootherSmooth(MICSmoother *smoother, int count, const MICSmoothing s[])
{
  MICBase           *base = &smoother->base;
  const PetscScalar *b[MIC_COLUMNS];
  PetscScalar       *z[MIC_COLUMNS];
  MICUpdate          residual[MIC_COLUMNS];

  PetscFunctionBegin;
  if (!MICBaseIsApplied(base)) PetscFunctionReturn(Sweep(smoother, count, s));
  for (int c = 0; c < count; c++) {
    residual[c] = Step(&smoother->polynomial, smoother->polynomial.count, &s[c]);
    b[c]        = s->fromGuess ? s[c].spare : s[c].h;
    z[c]        = s[c].z;
  }
  if (s->fromGuess) PetscCall(MICBaseMultiplyStored(base, count, residual));
  PetscCall(Precondition(smoother, 1, count, b, z, s->fromGuess));
  if (s->residual) PetscCall(MICBaseMultiplyStored(base, count, residual));
  for (int c = 0; c < count && s->y; c++) {
    const MICUpdate result = Deliver(&s[c], (MICUpdate){.x = z[c], .alpha = 1});

    PetscCall(MICVectorUpdate(&base->settings, base->layout->n, &result));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Diagonals gain nothing from a panel of vectors, and one vector at a time can run as a wavefront */
int MICSmootherColumns(const MICSmoother *smoother)
{
  MatMICCSRInfo info = {0};

  if (smoother->base.folded) MICBaseAddInfo(&smoother->base, &info);
  const PetscInt others = info.tiles[MAT_MICCSR_FORMAT_SLICES] + info.tiles[MAT_MICCSR_FORMAT_BLOCKS];
  return info.tiles[MAT_MICCSR_FORMAT_DIAGONALS] > others ? 1 : MIC_COLUMNS;
}

PetscErrorCode MICSmootherProbe(MICSmoother *smoother, PetscInt seed, PetscReal size, PetscReal *residual,
                                PetscReal *gain)
{
  MICBase    *base = &smoother->base;
  PetscScalar before, after, result;

  PetscFunctionBegin;
  PetscCall(MICWorkReserve(&smoother->work, base->layout->n, VECTORS));
  PetscScalar *h = MICWorkVector(&smoother->work, SOURCE), *z = MICWorkVector(&smoother->work, RESULT);
  PetscCall(MICVectorHash(&base->settings, base->layout, base->index, seed, h));
  PetscCall(MICVectorUpdate(&base->settings, base->layout->n, &(MICUpdate){.x = h, .y = h, .alpha = size}));
  PetscCall(MICVectorDots(&base->settings, base->layout, 1, (const PetscScalar *[]){h}, h, &before));
  PetscCall(Sweep(smoother, 1, &(MICSmoothing){.h = h, .z = z, .spare = MICWorkVector(&smoother->work, SPARE)}));
  PetscCall(MICBaseMultiply(base, 1, &(MICUpdate){.x = z, .y = h, .alpha = -1, .term = {z}, .add = h}));
  PetscCall(MICVectorDots(&base->settings, base->layout, 1, (const PetscScalar *[]){h}, h, &after));
  PetscCall(MICVectorDots(&base->settings, base->layout, 1, (const PetscScalar *[]){z}, z, &result));
  *residual = PetscSqrtReal(PetscRealPart(after / before));
  *gain     = PetscSqrtReal(PetscRealPart(result / before));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICSmootherSetTranspose(MICSmoother *smoother, const MICSmoother *of)
{
  PetscFunctionBegin;
  PetscCall(MICSmootherDestroy(smoother));
  PetscCall(MICBaseSetTranspose(&smoother->base, &of->base));
  smoother->polynomial.count = of->polynomial.count;
  PetscCall(PetscMalloc1(of->polynomial.count, &smoother->polynomial.step));
  PetscCall(PetscArraycpy(smoother->polynomial.step, of->polynomial.step, of->polynomial.count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICSmootherPlace(MICSmoother *smoother, PetscBool onGrid, MICPlacement *placement)
{
  MICBase *base = &smoother->base;

  PetscFunctionBegin;
  PetscCall(MICBasePlace(base, placement));
  if (!onGrid || MICBaseIsApplied(base)) PetscCall(MICWorkPlace(&smoother->work, base->layout->n, VECTORS, placement));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICSmootherDestroy(MICSmoother *smoother)
{
  PetscFunctionBegin;
  PetscCall(MICBaseDestroy(&smoother->base));
  PetscCall(PetscFree(smoother->polynomial.step));
  smoother->polynomial.count = 0;
  MICWorkFree(&smoother->work);
  PetscCall(MICMemoClear(&smoother->memo));
  PetscFunctionReturn(PETSC_SUCCESS);
}
