/* Passes over vectors. Neighbouring items take neighbouring rows, and every sum is a fixed tree. */

#define KERNEL kernel __attribute__((reqd_work_group_size(MIC_GROUP, 1, 1))) void
#define INLINE __attribute__((always_inline))

/* A span is two arguments */
#define ARRAY(type, name) global type *name, long name##At
#define VECTOR(name)      ARRAY(double, name)
#define GIVEN(name)       (name##At >= 0)
#define ENTRY(name, i)    name[name##At + (i)]

#define UPDATE_OPERANDS VECTOR(term0), VECTOR(term1), VECTOR(term2), VECTOR(scale), VECTOR(add), VECTOR(y)
#define PASSED(name)    name, name##At
#define PASSED_OPERANDS PASSED(term0), PASSED(term1), PASSED(term2), PASSED(scale), PASSED(add), PASSED(y)

/* As MICUpdateRow() on the host */
INLINE void UpdateRow(const MICLaunch *a, long i, double product, UPDATE_OPERANDS)
{
  double sum = a->alpha * product;

  if (GIVEN(term0)) sum += a->beta[0] * ENTRY(term0, i);
  if (GIVEN(term1)) sum += a->beta[1] * ENTRY(term1, i);
  if (GIVEN(term2)) sum += a->beta[2] * ENTRY(term2, i);
  if (GIVEN(scale)) sum *= ENTRY(scale, i);
  ENTRY(y, i) = GIVEN(add) ? ENTRY(add, i) + sum : sum;
}

/* Reads rows, alpha and beta */
KERNEL Update(MICLaunch a, VECTOR(x), UPDATE_OPERANDS)
{
  const long i = get_global_id(0);

  if (i < a.rows) UpdateRow(&a, i, ENTRY(x, i), PASSED_OPERANDS);
}

/* y = x ./ divisor, for so many rows */
KERNEL Quotient(MICLaunch a, VECTOR(x), VECTOR(divisor), VECTOR(y))
{
  const long i = get_global_id(0);

  if (i < a.rows) ENTRY(y, i) = ENTRY(x, i) / ENTRY(divisor, i);
}

/* y = x(list), for so many rows */
KERNEL Gather(MICLaunch a, ARRAY(const int, list), VECTOR(x), VECTOR(y))
{
  const long k = get_global_id(0);

  if (k < a.rows) ENTRY(y, k) = ENTRY(x, list[k]);
}

/* y(list) = add(list) + scale(list) .* alpha x, for so many rows */
KERNEL Scatter(MICLaunch a, ARRAY(const int, list), VECTOR(x), UPDATE_OPERANDS)
{
  const long k = get_global_id(0);

  if (k < a.rows) UpdateRow(&a, list[k], ENTRY(x, k), PASSED_OPERANDS);
}

#define BRANCHES 16 /* of the tree's upper level */
#define SCRATCH  (MIC_GROUP + BRANCHES)

/* The first item stores the sum of the group's values. Calls may follow each other on one scratch. */
INLINE void SumGroup(double value, local double scratch[SCRATCH], global double *result)
{
  const int item = get_local_id(0);

  scratch[item] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < BRANCHES) {
    double sum = 0;

    for (int k = item; k < MIC_GROUP; k += BRANCHES) sum += scratch[k];
    scratch[MIC_GROUP + item] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item == 0) {
    double sum = 0;

    for (int k = 0; k < BRANCHES; k++) sum += scratch[MIC_GROUP + k];
    *result = sum;
  }
}

/* Each group finishes one sum, from the parts that so many groups have left */
KERNEL Total(MICLaunch a, VECTOR(parts), VECTOR(sums))
{
  local double scratch[SCRATCH];
  const long   number = get_group_id(0);
  double       sum    = 0;

  for (int k = get_local_id(0); k < a.groups; k += MIC_GROUP) sum += ENTRY(parts, number * a.groups + k);
  SumGroup(sum, scratch, &ENTRY(sums, number));
}

/* An MICStep, which leaves the parts of its three sums. Reads rows, alpha and groups. */
KERNEL Step(MICLaunch a, VECTOR(p), VECTOR(diagonal), VECTOR(x), VECTOR(r), VECTOR(w), VECTOR(parts))
{
  local double scratch[SCRATCH];
  double       rr = 0, rz = 0, zz = 0;

  for (long i = get_global_id(0); i < a.rows; i += get_global_size(0)) {
    const double residual = GIVEN(p) ? ENTRY(r, i) - a.alpha * ENTRY(w, i) : ENTRY(r, i);
    const double z        = GIVEN(diagonal) ? ENTRY(diagonal, i) * residual : 0;

    if (GIVEN(p)) {
      ENTRY(x, i) += a.alpha * ENTRY(p, i);
      ENTRY(r, i) = residual;
    }
    if (GIVEN(diagonal)) ENTRY(w, i) = z;
    rr += residual * residual;
    rz += residual * z;
    zz += z * z;
  }
  SumGroup(rr, scratch, &ENTRY(parts, get_group_id(0)));
  SumGroup(rz, scratch, &ENTRY(parts, get_group_id(0) + a.groups));
  SumGroup(zz, scratch, &ENTRY(parts, get_group_id(0) + 2 * a.groups));
}
