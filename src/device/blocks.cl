/*
  Passes over blocks of vectors: Q has height of them, and W has width. All read rows and stride.
  Loops have their greatest length and a condition, which keeps the arrays in registers.
*/

#define UNROLLED _Pragma("unroll")

/* Leaves the parts of Q^T W, by columns. The groups that share some rows of W are neighbours, and find those in cache.
 */
KERNEL Dots(MICLaunch a, VECTOR(Q), VECTOR(W), VECTOR(parts))
{
  local double scratch[SCRATCH];
  const int    sets = (a.height + MIC_DOTS_ABREAST - 1) / MIC_DOTS_ABREAST, part = get_group_id(0) / sets;
  const int    first = get_group_id(0) % sets * MIC_DOTS_ABREAST, count = min(MIC_DOTS_ABREAST, a.height - first);
  double       sum[MIC_MOST_COLUMNS + 1][MIC_DOTS_ABREAST] = {{0}};

  for (long i = (long)part * MIC_GROUP + get_local_id(0); i < a.rows; i += (long)a.groups * MIC_GROUP) {
    double q[MIC_DOTS_ABREAST];

    UNROLLED
    for (int k = 0; k < MIC_DOTS_ABREAST; k++) q[k] = k < count ? ENTRY(Q, (first + k) * a.stride + i) : 0;
    UNROLLED
    for (int c = 0; c <= MIC_MOST_COLUMNS; c++) {
      if (c >= a.width) continue;
      const double w = ENTRY(W, c * a.stride + i);

      UNROLLED
      for (int k = 0; k < MIC_DOTS_ABREAST; k++) sum[c][k] += q[k] * w;
    }
  }
  for (int number = 0; number < a.width * count; number++) {
    const int column = number / count, row = number % count;
    double    value = 0;

    UNROLLED
    for (int c = 0; c <= MIC_MOST_COLUMNS; c++) {
      UNROLLED
      for (int k = 0; k < MIC_DOTS_ABREAST; k++) value = c == column && k == row ? sum[c][k] : value;
    }
    SumGroup(value, scratch, &ENTRY(parts, ((long)column * a.height + first + row) * a.groups + part));
  }
}

/* W = alpha W + Q C, with C by columns. With no alpha, W is not read. */
KERNEL Combine(MICLaunch a, VECTOR(Q), VECTOR(C), VECTOR(W))
{
  const long i = get_global_id(0);
  double     w[MIC_MOST_COLUMNS];

  if (i >= a.rows) return;
  UNROLLED
  for (int c = 0; c < MIC_MOST_COLUMNS; c++)
    w[c] = c < a.width && a.alpha != 0 ? a.alpha * ENTRY(W, c * a.stride + i) : 0;
  for (int k = 0; k < a.height; k++) {
    const double q = ENTRY(Q, k * a.stride + i);

    UNROLLED
    for (int c = 0; c < MIC_MOST_COLUMNS; c++)
      if (c < a.width) w[c] += q * ENTRY(C, c * a.height + k);
  }
  UNROLLED
  for (int c = 0; c < MIC_MOST_COLUMNS; c++)
    if (c < a.width) ENTRY(W, c * a.stride + i) = w[c];
}

/* W = W R^-1. Each column of R comes over minus its diagonal, whose own place holds its inverse. */
KERNEL Divide(MICLaunch a, VECTOR(R), VECTOR(W))
{
  const long i = get_global_id(0);
  double     w[MIC_MOST_COLUMNS];

  if (i >= a.rows) return;
  UNROLLED
  for (int c = 0; c < MIC_MOST_COLUMNS; c++) {
    if (c >= a.width) continue;
    w[c] = ENTRY(R, c * MIC_MOST_COLUMNS + c) * ENTRY(W, c * a.stride + i);
    UNROLLED
    for (int k = 0; k < c; k++) w[c] += ENTRY(R, c * MIC_MOST_COLUMNS + k) * w[k];
    ENTRY(W, c * a.stride + i) = w[c];
  }
}

#define STACKED 4 /* rows that share the roots and divisions of a reflection */

/* R becomes that of R stacked on the rows, by Householder's reflections, with a diagonal that is not negative */
INLINE void Reflect(int width, double R[MIC_MOST_COLUMNS][MIC_MOST_COLUMNS], double4 rows[MIC_MOST_COLUMNS])
{
  UNROLLED
  for (int k = 0; k < MIC_MOST_COLUMNS; k++) {
    if (k >= width) continue;
    const double norm = sqrt(R[k][k] * R[k][k] + dot(rows[k], rows[k]));

    if (norm == 0) continue;
    const double overNorm = 1 / norm, overHead = 1 / (R[k][k] + norm);

    UNROLLED
    for (int c = k + 1; c < MIC_MOST_COLUMNS; c++) {
      if (c >= width) continue;
      const double entry = (R[k][k] * R[c][k] + dot(rows[k], rows[c])) * overNorm;

      rows[c] -= (R[c][k] + entry) * overHead * rows[k];
      R[c][k] = entry;
    }
    R[k][k] = norm;
  }
}

/* One level of TSQR. Each of height items takes every height-th row of W. Their factors R make a shorter block with
   the same R, whose columns adjoin. */
KERNEL Absorb(MICLaunch a, VECTOR(W), VECTOR(stack))
{
  const long item                                  = get_global_id(0);
  double     R[MIC_MOST_COLUMNS][MIC_MOST_COLUMNS] = {{0}};

  if (item >= a.height) return;
  for (long i = item; i < a.rows; i += STACKED * a.height) {
    double4 rows[MIC_MOST_COLUMNS];

    UNROLLED
    for (int c = 0; c < MIC_MOST_COLUMNS; c++) {
      double row[STACKED];

      UNROLLED
      for (int r = 0; r < STACKED; r++)
        row[r] = c < a.width && i + r * a.height < a.rows ? ENTRY(W, c * a.stride + i + r * a.height) : 0;
      rows[c] = (double4)(row[0], row[1], row[2], row[3]);
    }
    Reflect(a.width, R, rows);
  }
  UNROLLED
  for (int c = 0; c < MIC_MOST_COLUMNS; c++) {
    UNROLLED
    for (int k = 0; k < MIC_MOST_COLUMNS; k++)
      if (c < a.width && k < a.width) ENTRY(stack, (long)(c * a.width + k) * a.height + item) = R[c][k];
  }
}
