#include "method/apply.h"

/* Diagonals gain nothing from a panel of vectors, and one vector at a time can run as a wavefront */
int MCMethodColumns(const MCMethod *method)
{
  const MCCore *core   = method->hierarchy.grids ? &method->hierarchy.grid->smoother.core : &method->smoother.core;
  MICReport     report = {0};

  if (core->hollow) MCCoreAddReport(core, &report);
  const PetscInt *tiles = report.info.tiles;
  return tiles[MAT_MICCSR_FORMAT_DIAGONALS] > tiles[MAT_MICCSR_FORMAT_SLICES] + tiles[MAT_MICCSR_FORMAT_BLOCKS]
             ? 1
             : MIC_COLUMNS;
}

/* Of the rescaled matrix. The transpose is for one that is not Hermitian. */
static PetscErrorCode ApplyInside(MCMethod *method, PetscBool transpose, int count, const PetscScalar *const b[],
                                  PetscScalar *const y[], PetscBool add)
{
  PetscFunctionBegin;
  if (method->hierarchy.grids) {
    if (transpose && !method->transposedHierarchy.grids)
      PetscCall(MCHierarchySetTranspose(&method->transposedHierarchy, &method->hierarchy));
    PetscCall(MCCycleApply(transpose ? &method->transposedHierarchy : &method->hierarchy, count, b, y, add));
  } else if (MCMethodType(method) == PC_MONTECARLO_RANDOM) {
    for (int c = 0; c < count; c++) PetscCall(MCRandomApply(&method->random, b[c], y[c]));
  } else {
    if (transpose && !method->transpose.core.layout)
      PetscCall(MCSmootherSetTranspose(&method->transpose, &method->smoother));
    PetscCall(MCSmootherApply(transpose ? &method->transpose : &method->smoother, count, b, y, add));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Permutes once at each end */
static PetscErrorCode ApplyInOrder(MCMethod *method, PetscBool transpose, int count, const PetscScalar *const b[],
                                   PetscScalar *const y[], PetscBool add)
{
  const MICOrder    *order   = MCMethodOrder(method);
  const int          threads = method->settings.threads;
  const PetscScalar *in[MIC_COLUMNS];
  PetscScalar       *out[MIC_COLUMNS];

  PetscFunctionBegin;
  if (!order) PetscFunctionReturn(ApplyInside(method, transpose, count, b, y, add));
  PetscCall(MICWorkReserve(&method->ends, order->n, 2 * (size_t)count));
  for (int c = 0; c < count; c++) {
    in[c]  = MICOrderEnter(order, threads, b[c], MICWorkVector(&method->ends, 2 * (size_t)c));
    out[c] = MICWorkVector(&method->ends, 2 * (size_t)c + 1);
    if (add) MICOrderEnter(order, threads, y[c], out[c]);
  }
  PetscCall(ApplyInside(method, transpose, count, in, out, add));
  for (int c = 0; c < count; c++) MICOrderLeave(order, threads, out[c], y[c]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Conjugate(PetscInt n, PetscScalar v[])
{
  for (PetscInt i = 0; i < n; i++) v[i] = PetscConj(v[i]);
}

/* For a Hermitian M, M^T b = conj(M conj(b)). A negative definite one is negated for a solver that needs that. */
static PetscErrorCode Apply(MCMethod *method, PetscBool transpose, int count, const PetscScalar *const b[],
                            PetscScalar *const y[], PetscBool add)
{
  const PetscInt     n         = method->layout->n;
  const PetscBool    turn      = (PetscBool)(transpose && !method->survey.hermitian);
  const bool         conjugate = transpose && !turn && PetscDefined(USE_COMPLEX);
  const PetscReal    sign      = method->needs == MC_NEEDS_DEFINITE ? method->survey.sign : 1;
  const MCScaling   *scaling   = &method->scaling;
  const PetscScalar *in[MIC_COLUMNS];
  PetscScalar       *out[MIC_COLUMNS];

  PetscFunctionBegin;
  if (!scaling->left && !conjugate && sign > 0) PetscFunctionReturn(ApplyInOrder(method, turn, count, b, y, add));
  PetscCall(MICWorkReserve(&method->work, n, 2 * (size_t)count));
  for (int c = 0; c < count; c++) {
    PetscScalar *scaled = MICWorkVector(&method->work, 2 * (size_t)c);

    MICVectorUpdate(
        &method->settings, n,
        &(MICUpdate){.x = b[c], .y = scaled, .alpha = 1, .scale = transpose ? scaling->right : scaling->left});
    if (conjugate) Conjugate(n, scaled);
    in[c]  = scaled;
    out[c] = MICWorkVector(&method->work, 2 * (size_t)c + 1);
  }
  PetscCall(ApplyInOrder(method, turn, count, in, out, PETSC_FALSE));
  for (int c = 0; c < count; c++) {
    if (conjugate) Conjugate(n, out[c]);
    MICVectorUpdate(&method->settings, n,
                    &(MICUpdate){.x     = out[c],
                                 .y     = y[c],
                                 .alpha = sign,
                                 .scale = transpose ? scaling->left : scaling->right,
                                 .add   = add ? y[c] : NULL});
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MCMethodApply(MCMethod *method, int count, const PetscScalar *const b[], PetscScalar *const y[],
                             PetscBool add)
{
  return Apply(method, PETSC_FALSE, count, b, y, add);
}

PetscErrorCode MCMethodApplyTranspose(MCMethod *method, const PetscScalar b[], PetscScalar y[])
{
  return Apply(method, PETSC_TRUE, 1, &b, &y, PETSC_FALSE);
}
