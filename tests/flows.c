#include "flows.h"

enum { PRESSURE = 2 }; /* after the velocities through a cell's far faces */

static Flow flow;

typedef struct {
  PetscInt     length, *col;
  PetscScalar *val;
} Row;

static PetscInt Index(PetscInt x, PetscInt y, int unknown)
{
  const PetscInt cell = y * flow.edge + x;

  if (!flow.byFields) return 3 * cell + unknown;
  return unknown == PRESSURE ? 2 * flow.edge * flow.edge + cell : 2 * cell + unknown;
}

bool IsPressure(const Flow *f, PetscInt row)
{
  return f->byFields ? row >= 2 * f->edge * f->edge : row % 3 == PRESSURE;
}

static bool IsInside(PetscInt x, PetscInt y)
{
  return x >= 0 && y >= 0 && x < flow.edge && y < flow.edge;
}

/* The flow leaves at the far end of x, unless it is enclosed */
static bool IsFree(PetscInt x, PetscInt y, int unknown)
{
  if (!IsInside(x, y)) return false;
  return unknown == PRESSURE || (unknown ? y < flow.edge - 1 : x < flow.edge - 1 || !flow.enclosed);
}

static void Put(Row *row, PetscInt x, PetscInt y, int unknown, PetscScalar value)
{
  for (int k = 0; k < 3 && IsInside(x, y); k++) {
    const bool used = k == unknown && IsFree(x, y, k) && value != 0;

    if (!used && !flow.zeros) continue;
    row->col[row->length]   = Index(x, y, k);
    row->val[row->length++] = !used ? 0 : k == PRESSURE && flow.columns != 0 ? flow.columns * value : value;
  }
}

static PetscReal Coefficient(PetscReal x, PetscReal y)
{
  const PetscReal h = 1 / (PetscReal)flow.edge;

  return PetscPowReal(10, flow.orders / 2 * sin(7 * x * h) * cos(5 * y * h - 3 * x * h));
}

/* Under complex scalars the gradient has a phase, and the divergence its conjugate */
static PetscScalar Gradient(void)
{
#if defined(PETSC_USE_COMPLEX)
  return PetscCMPLX(0.6, 0.8) / (PetscReal)flow.edge;
#else
  return 1 / (PetscReal)flow.edge;
#endif
}

static const int steps[4][2] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}};

static void PutMomentum(Row *row, PetscInt x, PetscInt y, int unknown)
{
  const PetscReal X       = 2 * ((PetscReal)x + 0.5) / (PetscReal)flow.edge - 1,
                  Y       = 2 * ((PetscReal)y + 0.5) / (PetscReal)flow.edge - 1;
  const PetscReal wind[2] = {Y * (1 - X * X), -X * (1 - Y * Y)};

  Put(row, x, y, unknown, flow.mass * Coefficient((PetscReal)x, (PetscReal)y));
  for (int s = 0; s < 4 && !flow.porous; s++) {
    const int       dx = steps[s][0], dy = steps[s][1];
    const PetscReal viscosity = Coefficient((PetscReal)x + dx / 2.0, (PetscReal)y + dy / 2.0);

    if (x + dx == flow.edge && !flow.enclosed) continue;
    Put(row, x, y, unknown, viscosity);
    Put(row, x + dx, y + dy, unknown,
        -viscosity + flow.reynolds / (PetscReal)flow.edge * (dx * wind[0] + dy * wind[1]) / 2);
  }
  Put(row, x, y, PRESSURE, -Gradient());
  Put(row, x + !unknown, y + unknown, PRESSURE, Gradient());
}

static void PutContinuity(Row *row, PetscInt x, PetscInt y)
{
  const PetscReal area = 1 / PetscSqr((PetscReal)flow.edge);

  for (int axis = 0; axis < 2; axis++) {
    Put(row, x, y, axis, -PetscConj(Gradient()));
    Put(row, x - !axis, y - axis, axis, PetscConj(Gradient()));
  }
  Put(row, x, y, PRESSURE, -flow.storage * area);
  for (int s = 0; s < 4; s++) {
    if (!IsInside(x + steps[s][0], y + steps[s][1])) continue;
    Put(row, x, y, PRESSURE, -flow.conductance * area);
    Put(row, x + steps[s][0], y + steps[s][1], PRESSURE, flow.conductance * area);
  }
  if (flow.multiplier) {
    row->col[row->length]   = 3 * flow.edge * flow.edge;
    row->val[row->length++] = area;
  }
  for (PetscInt k = 0; k < row->length && flow.rows != 0; k++) row->val[k] *= flow.rows;
}

static PetscInt MakeRow(PETSC_UNUSED PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[],
                        PetscScalar val[])
{
  const PetscInt cells = flow.edge * flow.edge;
  const PetscInt cell  = !flow.byFields  ? i / 3
                         : i < 2 * cells ? i / 2
                                         : i - 2 * cells,
                 x = cell % flow.edge, y = cell / flow.edge;
  const int unknown = IsPressure(&flow, i) ? PRESSURE : (int)(i % (flow.byFields ? 2 : 3));
  Row       row     = {0, col, val};

  if (i == 3 * cells)
    for (PetscInt c = 0; c < cells; c++) Put(&row, c % flow.edge, c / flow.edge, PRESSURE, 1 / (PetscReal)cells);
  else if (unknown == PRESSURE) PutContinuity(&row, x, y);
  else if (IsFree(x, y, unknown)) PutMomentum(&row, x, y, unknown);
  else {
    col[0] = i;
    val[0] = 1;
    return 1;
  }
  return row.length;
}

PetscErrorCode CreateStaggered(MPI_Comm comm, const Flow *f, Mat *A)
{
  const PetscInt rows = 3 * f->edge * f->edge + f->multiplier;

  flow = *f;
  return CreateShape(comm, &(Shape){NULL, MakeRow, rows, rows, f->edge % 2}, A);
}
