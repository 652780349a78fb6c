/*
  The weights, as the coefficients of the recurrence in smoother.c. It leaves the residual r(K) h, with r(0) = 1:

    neumann    r = (1 - t)^(m + 1), so that all weights of the series in C are 1
    chebyshev  r is least on [lower, upper]; with m even, the preconditioner is positive for any real t
    smoother   r is Chebyshev's of the fourth kind on [0, upper], which damps high modes with no lower bound
    gmres      r has the roots of the GMRES polynomial
*/
#include "method/polynomial/weights.h"
#include "method/polynomial/constants.h"

static void Chebyshev(PetscInt steps, PetscReal lower, PetscReal upper, MICRecurrence step[])
{
  const PetscReal centre = (upper + lower) / 2, radius = (upper - lower) / 2;
  PetscReal       ratio = 1 / centre;

  step[0] = (MICRecurrence){0, ratio};
  for (PetscInt k = 1; k < steps; k++) {
    const PetscReal next = 1 / (2 * centre - radius * radius * ratio);

    step[k] = (MICRecurrence){radius * radius * next * ratio, 2 * next};
    ratio   = next;
  }
}

static void FourthKind(PetscInt steps, PetscReal upper, MICRecurrence step[])
{
  for (PetscInt k = 0; k < steps; k++) {
    const PetscReal j = (PetscReal)k;

    step[k] = (MICRecurrence){k ? (2 * j - 1) / (2 * j + 3) : 0, (8 * j + 4) / ((2 * j + 3) * upper)};
  }
}

/* With real scalars, a root with an imaginary part stands for its conjugate too */
typedef struct {
  PetscReal real, imaginary, score;
} Root;

static PetscBool IsPair(Root root)
{
  return (PetscBool)(!PetscDefined(USE_COMPLEX) && root.imaginary != 0);
}

static PetscReal Modulus(Root root)
{
  return hypot(root.real, root.imaginary);
}

/* log |the factors of root| at the point at */
static PetscReal LogFactor(Root root, Root at)
{
  const PetscReal size = Modulus(root), floor = ROOT_ROUNDING * size;
  const PetscReal own = PetscLogReal(PetscMax(floor, hypot(at.real - root.real, at.imaginary - root.imaginary)) / size);

  return own + (IsPair(root)
                    ? PetscLogReal(PetscMax(floor, hypot(at.real - root.real, at.imaginary + root.imaginary)) / size)
                    : 0);
}

/* Lists the roots, without those of a null space, and with copies of those at which the polynomial is too steep */
static PetscInt ListRoots(const MICSpectrum *s, Root root[])
{
  PetscInt  distinct = 0, n;
  PetscReal largest  = 0;

  for (PetscInt i = 0; i < s->roots; i++) largest = PetscMax(largest, hypot(s->real[i], s->imaginary[i]));
  for (PetscInt i = 0; i < s->roots; i++) {
    root[distinct] = (Root){s->real[i], s->imaginary[i], 0};
    if (Modulus(root[distinct]) > 10 * ROOT_ROUNDING * largest && !(IsPair(root[distinct]) && s->imaginary[i] < 0))
      distinct++;
  }
  n = distinct;
  for (PetscInt i = 0; i < distinct; i++) {
    PetscReal growth = 0;

    for (PetscInt j = 0; j < distinct; j++) growth += j != i ? LogFactor(root[j], root[i]) : 0;
    for (int copies = 1; copies < MOST_COPIES && growth > PetscLogReal(ROOT_GROWTH); copies++) {
      root[n++] = root[i];
      growth += PetscLogReal(ROOT_ROUNDING);
    }
  }
  return n;
}

/* Takes the roots in Leja order: next is the one at which the product so far is largest */
static PetscInt GMRES(const MICSpectrum *s, MICRecurrence step[])
{
  Root     root[MOST_COPIES * (MIC_MOST_GMRES_DEGREE + 1)];
  PetscInt left = ListRoots(s, root), steps = 0;

  while (left) {
    PetscInt next = 0;

    for (PetscInt i = 1; i < left; i++)
      if (steps ? root[i].score > root[next].score : Modulus(root[i]) > Modulus(root[next])) next = i;
    const Root      taken = root[next];
    const PetscReal size  = Modulus(taken);
    root[next]            = root[--left];
    for (PetscInt i = 0; i < left; i++) root[i].score += LogFactor(taken, root[i]);
    if (IsPair(taken)) { /* two real steps give 1 - 2 Re(root) t / size^2 + t^2 / size^2 */
      step[steps++] = (MICRecurrence){0, 1 / size};
      step[steps++] = (MICRecurrence){2 * taken.real / size - 2, 1 / size};
    } else {
#if defined(PETSC_USE_COMPLEX)
      step[steps++] = (MICRecurrence){0, 1 / PetscCMPLX(taken.real, taken.imaginary)};
#else
      step[steps++] = (MICRecurrence){0, 1 / taken.real};
#endif
    }
  }
  if (!steps) step[steps++] = (MICRecurrence){0, 1};
  return steps;
}

/* A few steps of GMRES can miss lone eigenvalues at the top, which its polynomial would then amplify */
static void Guard(PetscReal upper, MICPolynomial *p)
{
  PetscScalar before = 1, residual = 1;

  for (PetscInt k = 0; k < p->count; k++) {
    const PetscScalar next = residual + p->step[k].momentum * (residual - before) - p->step[k].gain * upper * residual;

    before   = residual;
    residual = next;
  }
  if (PetscAbsScalar(residual) > MICUnder(MOST_AT_TOP)) p->step[p->count++] = (MICRecurrence){0, 1 / upper};
}

PetscErrorCode MICPolynomialSet(MICPolynomial *p, const MICWeighting *w, const MICSpectrum *spectrum)
{
  PetscFunctionBegin;
  p->count = w->degree + 1;
  PetscCall(PetscFree(p->step));
  PetscCall(PetscMalloc1(p->count * (w->weights == PC_MONTECARLO_WEIGHTS_GMRES ? MOST_COPIES + 1 : 1), &p->step));
  switch (w->weights) {
  case PC_MONTECARLO_WEIGHTS_CHEBYSHEV:
    Chebyshev(p->count, w->lower, w->upper, p->step);
    break;
  case PC_MONTECARLO_WEIGHTS_SMOOTHER:
    FourthKind(p->count, w->upper, p->step);
    break;
  case PC_MONTECARLO_WEIGHTS_GMRES:
    p->count = GMRES(spectrum, p->step);
    if (w->upper > 0) Guard(w->upper, p);
    break;
  default:
    for (PetscInt k = 0; k < p->count; k++) p->step[k] = (MICRecurrence){0, 1};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
