#include "meshes.h"

Variant variant;

static bool IsFixed(PetscInt i)
{
  return variant >= FIXED_ROWS && variant <= PENALTY && i % 97 == 5;
}

/* Between neighbours i and j on a square of this edge */
static PetscReal Conductance(PetscInt edge, PetscInt i, PetscInt j)
{
  uint64_t   seed       = (uint64_t)(i + j) * 2 + (PetscAbsInt(i - j) == 1);
  const bool horizontal = i / edge == j / edge;

  if (variant == ROUGH) return PetscPowReal(10, (PetscReal)Draw(&seed, 6000) / 1000);
  if (variant == ALONG_X || variant == ALONG_Y) return horizontal == (variant == ALONG_X) ? 100 : 1;
  if (variant == PIECES && (i % edge / 7 != j % edge / 7 || i / edge / 7 != j / edge / 7)) return 0;
  return variant == PIECES ? 1 + (PetscReal)Draw(&seed, 1000) / 999 : 1;
}

static PetscInt Stars(PetscInt rows, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const PetscInt hub = i - i % 41;
  PetscInt       n   = 1;

  if (i != hub) col[n++] = hub;
  for (PetscInt j = i - 41; i == hub && j <= i + 41 && j < rows; j++)
    if (j >= 0 && (j == i - 41 || j > i)) col[n++] = j;
  for (PetscInt k = 1; k < n; k++) val[k] = -1;
  col[0] = i;
  val[0] = (PetscReal)(n - 1 + !i);
  return n;
}

static PetscInt Border(PetscInt rows, PetscInt col[], PetscScalar val[])
{
  for (PetscInt j = 0; j < rows; j++) {
    col[j] = j;
    val[j] = j < rows - 1 ? -1e-3 : 1e-3 * (PetscReal)rows;
  }
  return rows;
}

PetscInt Plane(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const PetscInt  edge = (PetscInt)PetscSqrtReal((PetscReal)rows + 0.5), x = i % edge, y = i / edge;
  const PetscReal wind[] = {20 * (0.5 - (PetscReal)y / (PetscReal)edge), 20 * ((PetscReal)x / (PetscReal)edge - 0.5)};
  PetscInt        n      = 1;

  if (variant == STARS) return Stars(rows, i, col, val);
  if (variant == BORDERED && i == rows - 1) return Border(rows, col, val);
  col[0] = i;
  val[0] = x == 0 && variant != FLOATING && variant != SPREAD ? 1 : 0;
  if (IsFixed(i)) val[0] = variant == PENALTY ? 1e30 : 1;
  if (IsFixed(i) && variant != PENALTY) return 1;
  for (int k = 0; k < 4; k++) {
    const PetscInt axis = k / 2, step = k % 2 ? 1 : -1, along = (axis ? y : x) + step, j = i + step * (axis ? edge : 1);

    if (along < 0 || along >= edge) continue;
    const PetscReal weight =
        Conductance(edge, i, j) + (variant == UPWIND ? PetscMax(0, -(PetscReal)step * wind[axis]) : 0);
    val[0] += weight;
    col[n] = j;
    val[n] = variant == FIXED_BOTH && IsFixed(j) ? 0 : variant == OPPOSED ? weight : -weight;
    if (variant == CENTRAL) val[n] += 0.5 * (PetscReal)step * wind[axis];
    if (variant == STIRRED || variant == SPREAD) {
      const PetscReal skew =
          0.005 * (PetscReal)step * (variant == STIRRED ? wind[axis] : (axis ? -1 : 1) * wind[!axis] / 10);

      val[n] += skew;
      val[0] -= skew;
    }
#if defined(PETSC_USE_COMPLEX)
    if (variant == PHASES) val[n] *= PetscExpComplex(PETSC_i * 0.01 * (PetscReal)step);
#endif
    n++;
  }
  if (variant == SHIFTED_DOWN) val[0] -= 4e-3;
  if (variant != BORDERED) return n;
  val[0] += 1e-3;
  col[n] = rows - 1;
  val[n] = -1e-3;
  return n + 1;
}

static PetscInt Place(PetscInt node, PetscInt axis)
{
  return axis == 0 ? node % 5 : axis == 1 ? node / 5 % 5 : node / 25;
}

/* Far from the origin, as a program's mesh may be */
PetscReal TrussCoordinate(PetscInt node, PetscInt axis)
{
  return 1000 + (PetscReal)Place(node, axis);
}

PetscInt Truss(PetscInt rows, PETSC_UNUSED PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[])
{
  const PetscInt node = i / 3;
  PetscInt       n    = 3;

  for (int c = 0; c < 3; c++) {
    col[c] = 3 * node + c;
    val[c] = Place(node, 2) == 0 && c == i % 3;
  }
  for (int k = 0; k < 27; k++) {
    const PetscInt d[]   = {k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
    const PetscInt other = node + d[0] + 5 * d[1] + 25 * d[2], length = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];

    if (!length || other < 0 || other >= rows / 3) continue;
    if (Place(other, 0) != Place(node, 0) + d[0] || Place(other, 1) != Place(node, 1) + d[1]) continue;
    for (int c = 0; c < 3; c++, n++) {
      col[n] = 3 * other + c;
      val[n] = -(PetscReal)(d[i % 3] * d[c]) / (PetscReal)(length * length);
      val[c] -= val[n];
    }
  }
  return n;
}
