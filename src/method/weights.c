/*
  The weights, as the coefficients of the recurrence in smoother.c. It leaves the residual r(K) h, with r(0) = 1:

    neumann    r = (1 - t)^(m + 1), so that all weights of the series in C are 1
    chebyshev  r is least on [lower, upper]; with m even, the preconditioner is positive for any real t
    smoother   r is Chebyshev's of the fourth kind on [0, upper], which damps high modes with no lower bound
    gmres      r has the roots of the GMRES polynomial
*/
#include "method/weights.h"

/* A root is repeated until the product of the other factors there, times the rounding of each repeat, is this small */
#define MOST_GROWTH 1e4
#define ROUNDING    1e-7 /* of single precision, whichever is in use, so that the choice does not depend on it */
#define MOST_COPIES 8
#define MOST_AT_TOP 0.4999 /* of the residual, which a guarded polynomial may leave there */

static void Chebyshev(PetscInt levels, PetscReal lower, PetscReal upper, MCLevel level[])
{
  const PetscReal centre = (upper + lower) / 2, radius = (upper - lower) / 2;
  PetscReal       ratio = 1 / centre;

  level[0] = (MCLevel){0, ratio};
  for (PetscInt k = 1; k < levels; k++) {
    const PetscReal next = 1 / (2 * centre - radius * radius * ratio);

    level[k] = (MCLevel){radius * radius * next * ratio, 2 * next};
    ratio    = next;
  }
}

static void FourthKind(PetscInt levels, PetscReal upper, MCLevel level[])
{
  for (PetscInt k = 0; k < levels; k++) {
    const PetscReal j = (PetscReal)k;

    level[k] = (MCLevel){k ? (2 * j - 1) / (2 * j + 3) : 0, (8 * j + 4) / ((2 * j + 3) * upper)};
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
  const PetscReal size = Modulus(root), floor = ROUNDING * size;
  const PetscReal own = PetscLogReal(PetscMax(floor, hypot(at.real - root.real, at.imaginary - root.imaginary)) / size);

  return own + (IsPair(root)
                    ? PetscLogReal(PetscMax(floor, hypot(at.real - root.real, at.imaginary + root.imaginary)) / size)
                    : 0);
}

/* Lists the roots, without those of a null space, and with copies of those at which the polynomial is too steep */
static PetscInt ListRoots(const MCSpectrum *s, Root root[])
{
  PetscInt  distinct = 0, n;
  PetscReal largest  = 0;

  for (PetscInt i = 0; i < s->roots; i++) largest = PetscMax(largest, hypot(s->real[i], s->imaginary[i]));
  for (PetscInt i = 0; i < s->roots; i++) {
    root[distinct] = (Root){s->real[i], s->imaginary[i], 0};
    if (Modulus(root[distinct]) > 10 * ROUNDING * largest && !(IsPair(root[distinct]) && s->imaginary[i] < 0))
      distinct++;
  }
  n = distinct;
  for (PetscInt i = 0; i < distinct; i++) {
    PetscReal growth = 0;

    for (PetscInt j = 0; j < distinct; j++) growth += j != i ? LogFactor(root[j], root[i]) : 0;
    for (int copies = 1; copies < MOST_COPIES && growth > PetscLogReal(MOST_GROWTH); copies++) {
      root[n++] = root[i];
      growth += PetscLogReal(ROUNDING);
    }
  }
  return n;
}

/* Takes the roots in Leja order: next is the one at which the product so far is largest */
static PetscInt GMRES(const MCSpectrum *s, MCLevel level[])
{
  Root     root[MOST_COPIES * (MC_MOST_GMRES_LEVELS + 1)];
  PetscInt left = ListRoots(s, root), levels = 0;

  while (left) {
    PetscInt next = 0;

    for (PetscInt i = 1; i < left; i++)
      if (levels ? root[i].score > root[next].score : Modulus(root[i]) > Modulus(root[next])) next = i;
    const Root      taken = root[next];
    const PetscReal size  = Modulus(taken);
    root[next]            = root[--left];
    for (PetscInt i = 0; i < left; i++) root[i].score += LogFactor(taken, root[i]);
    if (IsPair(taken)) { /* two real levels give 1 - 2 Re(root) t / size^2 + t^2 / size^2 */
      level[levels++] = (MCLevel){0, 1 / size};
      level[levels++] = (MCLevel){2 * taken.real / size - 2, 1 / size};
    } else {
#if defined(PETSC_USE_COMPLEX)
      level[levels++] = (MCLevel){0, 1 / PetscCMPLX(taken.real, taken.imaginary)};
#else
      level[levels++] = (MCLevel){0, 1 / taken.real};
#endif
    }
  }
  if (!levels) level[levels++] = (MCLevel){0, 1};
  return levels;
}

/* A few steps of GMRES can miss lone eigenvalues at the top, which its polynomial would then amplify */
static void Guard(PetscReal upper, MCPolynomial *p)
{
  PetscScalar before = 1, residual = 1;

  for (PetscInt k = 0; k < p->count; k++) {
    const PetscScalar next =
        residual + p->level[k].momentum * (residual - before) - p->level[k].gain * upper * residual;

    before   = residual;
    residual = next;
  }
  if (PetscAbsScalar(residual) > MOST_AT_TOP) p->level[p->count++] = (MCLevel){0, 1 / upper};
}

PetscErrorCode MCPolynomialSet(MCPolynomial *p, const MCWeighting *w, const MCSpectrum *spectrum)
{
  PetscFunctionBegin;
  p->count = w->levels + 1;
  PetscCall(PetscFree(p->level));
  PetscCall(PetscMalloc1(p->count * (w->weights == PC_MONTECARLO_WEIGHTS_GMRES ? MOST_COPIES + 1 : 1), &p->level));
  switch (w->weights) {
  case PC_MONTECARLO_WEIGHTS_CHEBYSHEV:
    Chebyshev(p->count, w->lower, w->upper, p->level);
    break;
  case PC_MONTECARLO_WEIGHTS_SMOOTHER:
    FourthKind(p->count, w->upper, p->level);
    break;
  case PC_MONTECARLO_WEIGHTS_GMRES:
    p->count = GMRES(spectrum, p->level);
    if (w->upper > 0) Guard(w->upper, p);
    break;
  default:
    for (PetscInt k = 0; k < p->count; k++) p->level[k] = (MCLevel){0, 1};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
