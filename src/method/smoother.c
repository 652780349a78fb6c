/*
  Applies the levels: Algorithms 10 and 11 of the thesis.

  With uniform probabilities every task stops at the same level, and tasks that meet in a state merge by linearity.
  A level is then one product with the core K, fused with the recurrence of its weights:

    z' = z + momentum (z - z_before) + gain (h - K z)

  From zero, the first level is gain h, and is never stored. Each level overwrites the last but one.
*/
#include "method/smoother.h"

enum { SOURCE, RESULT, SPARE, VECTORS }; /* the work vectors of one column */

/* Level k, for k > 0 if the start is zero */
static MICUpdate Level(const MCPolynomial *p, PetscInt k, const MCSweep *s)
{
  const PetscScalar  first = p->level[0].gain, momentum = p->level[k].momentum, gain = p->level[k].gain;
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
static MICUpdate Deliver(const MCSweep *s, MICUpdate u)
{
  if (!s->y) return u;
  u.alpha *= s->factor;
  for (int k = 0; k < MIC_TERMS; k++) u.beta[k] *= s->factor;
  u.y     = s->y;
  u.scale = s->scale;
  u.add   = s->add;
  return u;
}

/* The residual is a step after the last level */
static MICUpdate Step(const MCPolynomial *p, PetscInt k, const MCSweep *s)
{
  if (k == p->count) return (MICUpdate){.x = s->z, .y = s->spare, .alpha = -1, .beta = {0, 1}, .term = {s->z, s->h}};
  return k == p->count - 1 ? Deliver(s, Level(p, k, s)) : Level(p, k, s);
}

PetscErrorCode MCSmootherSweep(MCSmoother *smoother, int count, const MCSweep sweep[])
{
  MCCore             *core  = &smoother->core;
  const MCPolynomial *p     = &smoother->polynomial;
  const PetscInt      first = sweep->fromGuess ? 0 : 1, end = p->count + sweep->residual;
  MICUpdate           u[MIC_COLUMNS], *steps;

  PetscFunctionBegin;
  for (int c = 0; c < count && first == p->count; c++) {
    u[c] = Deliver(&sweep[c], (MICUpdate){.x = sweep[c].h, .y = sweep[c].z, .alpha = p->level[0].gain});
    MICVectorUpdate(&core->settings, core->layout->n, &u[c]);
  }
  for (PetscInt k = first; k < end && count > 1; k++) {
    for (int c = 0; c < count; c++) u[c] = Step(p, k, &sweep[c]);
    PetscCall(MCCoreApply(core, count, u));
  }
  if (count > 1 || first == end) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(end, &steps));
  for (PetscInt k = first; k < end; k++) steps[k] = Step(p, k, sweep);
  PetscCall(MCCoreApplyLevels(core, end - first, steps + first));
  PetscCall(PetscFree(steps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCSmootherApply(MCSmoother *smoother, int count, const PetscScalar *const b[], PetscScalar *const y[],
                               PetscBool add)
{
  const MCCore     *core = &smoother->core;
  const PetscScalar gain = smoother->polynomial.level[0].gain;
  const bool        flat = smoother->polynomial.count == 1; /* then the gain joins a pass of the base */
  MCSweep           sweep[MIC_COLUMNS];
  MICUpdate         before[MIC_COLUMNS], after[MIC_COLUMNS];

  PetscFunctionBegin;
  PetscCall(MICWorkReserve(&smoother->work, core->layout->n, VECTORS * (size_t)count));
  for (int c = 0; c < count; c++) {
    PetscScalar *source = MICWorkVector(&smoother->work, VECTORS * c + SOURCE);

    sweep[c]  = (MCSweep){.h      = core->in || core->pre ? source : b[c],
                          .z      = MICWorkVector(&smoother->work, VECTORS * c + RESULT),
                          .spare  = MICWorkVector(&smoother->work, VECTORS * c + SPARE),
                          .y      = y[c],
                          .factor = core->sign,
                          .scale  = core->out,
                          .add    = add ? y[c] : NULL};
    before[c] = (MICUpdate){.x = b[c], .y = source, .alpha = 1, .scale = core->in};
    after[c]  = Deliver(&sweep[c], (MICUpdate){.x = flat ? sweep[c].h : sweep[c].z, .alpha = flat ? gain : 1});
    if (core->post) sweep[c].y = NULL;
    else if (flat)
      before[c] = (MICUpdate){
          .x = b[c], .y = y[c], .alpha = after[c].alpha, .scale = core->in ? core->in : core->out, .add = after[c].add};
    if (core->in || (flat && !core->pre && !core->post)) MICVectorUpdate(&core->settings, core->layout->n, &before[c]);
  }
  if (core->pre) PetscCall(MICOperatorApply(core->pre, count, before));
  if (!flat) PetscCall(MCSmootherSweep(smoother, count, sweep));
  if (core->post) PetscCall(MICOperatorApply(core->post, count, after));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCSmootherProbe(MCSmoother *smoother, PetscInt seed, PetscReal size, PetscReal *residual,
                               PetscReal *gain)
{
  MCCore     *core = &smoother->core;
  PetscScalar before, after, result;

  PetscFunctionBegin;
  PetscCall(MICWorkReserve(&smoother->work, core->layout->n, VECTORS));
  PetscScalar *h = MICWorkVector(&smoother->work, SOURCE), *z = MICWorkVector(&smoother->work, RESULT);
  MICVectorHash(core->layout, core->name, seed, h);
  MICVectorUpdate(&core->settings, core->layout->n, &(MICUpdate){.x = h, .y = h, .alpha = size});
  PetscCall(MICVectorDots(&core->settings, core->layout, 1, (const PetscScalar *[]){h}, h, &before));
  PetscCall(MCSmootherSweep(smoother, 1, &(MCSweep){.h = h, .z = z, .spare = MICWorkVector(&smoother->work, SPARE)}));
  PetscCall(MCCoreApply(
      core, 1,
      &(MICUpdate){.x = z, .y = h, .alpha = -1, .term = {z}, .add = h, .with = {h}, .dot = &after, .dots = 1}));
  PetscCall(MICVectorDots(&core->settings, core->layout, 1, (const PetscScalar *[]){z}, z, &result));
  *residual = PetscSqrtReal(PetscRealPart(after / before));
  *gain     = PetscSqrtReal(PetscRealPart(result / before));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCSmootherSetTranspose(MCSmoother *smoother, const MCSmoother *of)
{
  PetscFunctionBegin;
  PetscCall(MCSmootherDestroy(smoother));
  PetscCall(MCCoreSetTranspose(&smoother->core, &of->core));
  smoother->polynomial.count = of->polynomial.count;
  PetscCall(PetscMalloc1(of->polynomial.count, &smoother->polynomial.level));
  PetscCall(PetscArraycpy(smoother->polynomial.level, of->polynomial.level, of->polynomial.count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCSmootherDestroy(MCSmoother *smoother)
{
  PetscFunctionBegin;
  PetscCall(MCCoreDestroy(&smoother->core));
  PetscCall(PetscFree(smoother->polynomial.level));
  smoother->polynomial.count = 0;
  MICWorkFree(&smoother->work);
  PetscCall(MCMemoClear(&smoother->memo));
  PetscFunctionReturn(PETSC_SUCCESS);
}
