/*
  A solve is a sequence of units, each of which replaces its rows by sums over others. The transpose takes them in
  reverse, and each spreads its rows over those others. It is scalar, and needs no second copy of the factors.
*/
#include "kernels/factors/adjoint.h"

/* A slice's values are its diagonal, if it is backward, and then its steps */
static void SpreadSlice(const MICSweep *sweep, MICUnit unit, ptrdiff_t index, ptrdiff_t value, PetscScalar t[])
{
  PetscScalar    *to    = t + MICUnitBase(unit, sweep->backward, sweep->far);
  const ptrdiff_t steps = value + (sweep->backward ? MIC_LANES : 0);

  for (int l = 0; l < unit.rows; l++) {
    const PetscScalar own = t[unit.first + l];

    for (ptrdiff_t k = l; k < (ptrdiff_t)unit.steps * MIC_LANES; k += MIC_LANES)
      to[MICIndexGet(sweep->index, index + k, sweep->far)] += MICValueGet(sweep->value, steps + k, sweep->narrow) * own;
    if (sweep->backward) t[unit.first + l] = MICValueGet(sweep->value, value + l, sweep->narrow) * own;
  }
}

/* A node's values are columns: first those of its own rows, and then its steps */
static void SpreadNode(const MICSweep *sweep, MICUnit unit, ptrdiff_t index, ptrdiff_t value, PetscScalar t[])
{
  PetscScalar *to   = t + MICUnitBase(unit, sweep->backward, sweep->far);
  const int    rows = unit.rows;
  PetscScalar  own[MIC_LANES];

  memcpy(own, t + unit.first, (size_t)rows * sizeof *t);
  for (ptrdiff_t c = 0; c < rows + (ptrdiff_t)unit.steps; c++) {
    PetscScalar sum = 0;

    for (int r = 0; r < rows; r++) sum += MICValueGet(sweep->value, value + c * rows + r, sweep->narrow) * own[r];
    if (c < rows) t[unit.first + c] = sum;
    else to[MICIndexGet(sweep->index, index + c - rows, sweep->far)] += sum;
  }
}

static void Spread(const MICSweep *sweep, PetscScalar t[])
{
  MICSweepTask at = sweep->task[sweep->tasks];

  while (at.unit--) {
    const MICUnit unit = sweep->unit[at.unit];

    at.index -= MICUnitIndices(sweep, unit);
    at.value -= MICUnitValues(sweep, unit);
    (sweep->abreast ? SpreadSlice : SpreadNode)(sweep, unit, (ptrdiff_t)at.index, (ptrdiff_t)at.value, t);
  }
}

void MICFactorsSolveTranspose(MICFactors *f, const PetscScalar b[], PetscScalar x[])
{
  PetscScalar *t = f->work ? f->work : x;

  for (PetscInt p = 0; p < f->rows; p++) t[p] = b[f->work ? f->sweep[1].outer[p] : p];
  Spread(&f->sweep[1], t);
  Spread(&f->sweep[0], t);
  for (PetscInt p = 0; f->work && p < f->rows; p++) x[f->sweep[0].outer[p]] = t[p];
}
