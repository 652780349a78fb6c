/*
  The automatic choice: the smart-tuned solver that section 5.6 of the thesis calls for.

  No polynomial needs fewer products than the Krylov method would alone. It wins by being cheaper than the iterations
  that it spares, most of all on stencils. A sparse inverse lowers the count of products, for a set-up worth a hundred
  or so, and does so by much only where a few strong entries tie the unknowns together. Multigrid lowers it to a
  constant, where it knows the slow modes.
*/
#include <assert.h>
#include "method/choice.h"
#include "method/constants.h"

#define UNIFORM    PC_MONTECARLO_UNIFORM
#define PRUNED     PC_MONTECARLO_PRUNED
#define MULTILEVEL PC_MONTECARLO_MULTILEVEL
#define INVERSE    PC_MONTECARLO_BASE_INVERSE
#define FACTOR     PC_MONTECARLO_BASE_FACTOR

static bool IsTrivial(const MICSurvey *s)
{
  const PetscReal faint = MICUnder(FAINT_COUPLING);

  return s->hasEntries && (s->radius < MICUnder(TRIVIAL_RADIUS) || (s->coupling < faint && s->rowSum > 1 - faint));
}

PetscBool MICNeedsExpansion(const MICSurvey *s, const MICOptions *o)
{
  return (PetscBool)(s->hasEntries && MICIsAutomatic(o) && (s->rows >= FEW_ROWS || o->nesting) && !IsTrivial(s));
}

PetscBool MICMayUseGrids(const MICSurvey *s, const MICOptions *o)
{
  const bool worthwhile = MICNeedsExpansion(s, o) && o->grids != 1 && !s->expands;

  return (PetscBool)(worthwhile || (s->hasEntries && o->type == MULTILEVEL));
}

PetscBool MICNeedsMirrors(const MICSurvey *s)
{
  return (PetscBool)(s->hasEntries && s->rows > 0 && s->lastZero < 0 &&
                     (!s->hermitian || s->radius > MICUnder(WILD_RADIUS)));
}

static bool IsTransport(const MICSurvey *s)
{
  return !s->hermitian && s->mirrors.oneWay > TRANSPORT;
}

/* In one field that has no source, only convection opposes a link to its mirror image */
PetscBool MICHasFlow(const MICSurvey *s)
{
  return (PetscBool)(IsTransport(s) ||
                     (!s->hermitian && s->mirrors.opposed > FEW_OPPOSED && s->defect < MICUnder(NEARLY_NULL)));
}

/* A dominant matrix needs no Schur complement, whatever its signs. A constraint acts both ways. */
const char *MICSuspectSaddle(const MICSurvey *s, const MICOptions *given)
{
  if (!s->hasEntries || MICNamesType(given) || given->nesting >= MOST_NESTING) return NULL;
  if (given->type == PC_MONTECARLO_SADDLE) return "";
  if (s->lastZero >= 0) return "some rows have no diagonal";
  if (s->radius <= DOMINANT || s->mirrors.oneWay > FEW_ONE_WAY) return NULL;
  if (s->mixed) return "the diagonal has both signs";
  return s->mirrors.opposed > FEW_OPPOSED && !given->nesting ? "some links oppose their mirror images" : NULL;
}

const char *MICDistrustMatrix(const MICSurvey *s, MICNeeds needs)
{
  if (s->lastZero >= 0) return "some rows have no diagonal";
  if (needs == MIC_NEEDS_NOTHING || s->hermitian) return NULL;
  if (needs == MIC_NEEDS_DEFINITE) return "the solver needs a definite operator, and the matrix is not definite";
  return s->hasEntries && s->radius > MICUnder(NEGLIGIBLE) ? "the diagonal of some rows is negligible" : NULL;
}

/* Of a diagonally dominant matrix. Where only boundary rows keep it from singularity, the mean row sum
   goes with 1 / edge, and the least eigenvalue with its square. A mean can hide a weak part, hence the floor. */
static PetscReal DominantCondition(const MICSurvey *s)
{
  const PetscReal inverse = 2 / PetscMax(s->rowSum, 1e-8);
  const PetscReal grid    = PetscMin(PetscMax(inverse, inverse * inverse / 10), s->rows);

  return PetscMin(PetscMax(grid, PetscSqrtReal(s->rows)), (1 + s->radius) / PetscMax(1 - s->radius, 1e-8));
}

/* A solve takes about sqrt(condition) products. Longer polynomials spare iterations, but overshoot in the last one.
   The two balance at an even degree that goes with the fourth root, times more where a snapshot is the cheaper. */
static PetscInt DegreeForCondition(const MICSurvey *s, PetscReal condition)
{
  const PetscReal cheapness = s->radius <= DOMINANT && s->entries > FEW_ENTRIES ? 1.5 : 1;
  const PetscReal half      = cheapness * PetscPowReal(condition, 0.25);

  return 2 * (PetscInt)PetscMin(MOST_CHOSEN_DEGREE / 2.0, half + MICUnder(0.5)); /* a tie rounds down */
}

static PetscInt ChooseDegree(const MICSurvey *s, const MICSpectrum *e, const MICOptions *o)
{
  const bool dominant = s->radius <= DOMINANT, easy = MICSpectrumIsEasy(e);

  if (o->weights == PC_MONTECARLO_WEIGHTS_SMOOTHER || o->weights == PC_MONTECARLO_WEIGHTS_NEUMANN)
    return DEFAULT_DEGREE;
  if (!s->hasEntries) return DEFAULT_DEGREE; /* its products are no cheaper than the Krylov method's */
  if (o->weights == PC_MONTECARLO_WEIGHTS_GMRES) return DEFAULT_GMRES_DEGREE;
  if (o->weights == PC_MONTECARLO_WEIGHTS_AUTO) {
    if (o->base == FACTOR) return IsTransport(s) && s->ranks > 1 ? CROSSINGS : 0;
    if (o->type == PRUNED) return s->hermitian && o->sum == PC_MONTECARLO_SUM_CLOSED ? 0 : DEFAULT_GMRES_DEGREE;
    if (IsTrivial(s) || (s->expands && dominant)) return 0;
    if (easy && o->nesting) return DEFAULT_DEGREE; /* which halves the iterations on the whole saddle point */
    if (easy && s->entries <= FEW_ENTRIES) return 0;
    if (!s->hermitian && !dominant) return DEFAULT_GMRES_DEGREE;
  }
  if (dominant) return DegreeForCondition(s, DominantCondition(s));
  return DegreeForCondition(s, easy ? e->most / e->least : PetscPowReal(s->rows, 2.0 / 3));
}

static void Default(PetscInt *option, PetscReal value)
{
  if (*option == PETSC_DECIDE) *option = (PetscInt)PetscMin(value, (PetscReal)(PETSC_MAX_INT / 2));
}

/* Settles all that the program has left open for this type. One level on a sparse inverse is type pruned. */
static MICOptions Complete(const MICSurvey *s, const MICSpectrum *e, const MICOptions *given, PCMonteCarloType type,
                           PCMonteCarloBase base)
{
  const bool      random = type == PC_MONTECARLO_RANDOM;
  const PetscReal length = s->entries / PetscMax(1, s->rows);
  MICOptions      o      = *given;

  o.type = type == UNIFORM && base == INVERSE ? PRUNED : type;
  o.base = type == PRUNED ? INVERSE : base;
  if (o.threshold == PETSC_DECIDE)
    o.threshold = random ? RANDOM_THRESHOLD : MICIsAutomatic(given) ? THRIFTY_THRESHOLD : PRUNED_THRESHOLD;
  if (type != MULTILEVEL) Default(&o.degree, random ? 0 : (PetscReal)ChooseDegree(s, e, &o));
  if (o.base == FACTOR && given->degree == PETSC_DECIDE && o.weights == PC_MONTECARLO_WEIGHTS_AUTO)
    o.weights = PC_MONTECARLO_WEIGHTS_NEUMANN;
  Default(&o.walks, 64 * s->rows + 1);
  /* Both factors together hold at most three times the entries of A; long rows get less, as their cost is cubic */
  Default(&o.fill, PetscMax(1, PetscMin(96, PetscMin(1.5 * length, 12 + 0.6 * length))));
  Default(&o.depth, random ? 32 : length > LONG_ROW ? 2 : 3);
  /* A scaled matrix has entries of at most radius; type pruned stores A, and factors of the size of D^-1/2 or D^-1 */
  const bool      scaled = o.type == UNIFORM || (type == MULTILEVEL && s->hermitian);
  const PetscReal range  = scaled ? s->radius : PetscMax(s->mostDiagonal * (1 + s->radius), 1 / s->leastDiagonal);

  if (s->hasEntries && range > SINGLE_RANGE && type != PC_MONTECARLO_SADDLE) o.precision = PC_MONTECARLO_PRECISION_FULL;
  return o;
}

/* What is known, and the list so far */
typedef struct {
  const MICSurvey   *survey;
  const MICSpectrum *spectrum;
  const MICOptions  *given;
  MICChoice          choice;
} Chooser;

static MICCandidate *AddOnBase(Chooser *c, PCMonteCarloType type, PCMonteCarloBase base, const char reason[])
{
  assert(c->choice.count < MIC_MOST_CANDIDATES);
  MICCandidate *next = &c->choice.candidate[c->choice.count++];

  next->options = Complete(c->survey, c->spectrum, c->given, type, base);
  next->onTrial =
      (PetscBool)(type == MULTILEVEL && base == PC_MONTECARLO_BASE_AUTO && c->survey->crossed > FEW_CROSSED);
  next->spectrum = type == UNIFORM && base != INVERSE && base != FACTOR ? c->spectrum : NULL;
  (void)snprintf(next->reason, sizeof next->reason, "%s", reason);
  return next;
}

static MICCandidate *Add(Chooser *c, PCMonteCarloType type, const char reason[])
{
  return AddOnBase(c, type, c->given->base, reason);
}

static void AddFactorOnTrial(Chooser *c, const char reason[])
{
  if (c->given->base == PC_MONTECARLO_BASE_AUTO) AddOnBase(c, UNIFORM, FACTOR, reason)->onTrial = PETSC_TRUE;
}

static void AddJacobi(Chooser *c, const char reason[])
{
  AddOnBase(c, UNIFORM, PC_MONTECARLO_BASE_AUTO, reason)->jacobi = PETSC_TRUE;
}

/* The least eigenvalue below which grids pay */
static PetscReal Hard(const MICSurvey *s, const MICOptions *o)
{
  return o->nesting ? HARD_BLOCK : HARD * s->rows / (s->rows + CACHED_ROWS);
}

/* Links of both signs, as in elements of high order, make a boundary's row sums large beside the energy of a smooth
   error. So those sums count over the breadth. */
static PetscReal Least(const MICSurvey *s)
{
  return s->least / PetscSqr(PetscMax(1, s->breadth));
}

static void AddGridsForConstants(Chooser *c)
{
  const MICSurvey *s    = c->survey;
  MICCandidate    *next = Add(c, MULTILEVEL, "the constants solve A x = 0, or nearly, and one level is slow on those");

  if (Least(s) * PetscSqr(s->rows) <= PetscSqr(ONE_LEVEL_ITERATIONS)) return;
  const double iterations = ONE_LEVEL_ITERATIONS / sqrt(Least(s)), unit = pow(10, floor(log10(iterations)) - 1);
  (void)snprintf(next->reason, sizeof next->reason, "about %.0f iterations were predicted with one level",
                 unit * round(iterations / unit));
}

/* Why the program's options or the survey alone call for a polynomial, or NULL */
static const char *PlainlyPolynomial(const MICSurvey *s, const MICOptions *given)
{
  if (given->weights != PC_MONTECARLO_WEIGHTS_AUTO) return "the weights are given";
  if (IsTrivial(s)) return "the diagonal alone is nearly the matrix";
  return s->expands && s->radius <= DOMINANT ? "the graph is an expander, on which Jacobi is quick" : NULL;
}

/* Why the spectrum calls for a polynomial, or NULL */
static const char *SpectrumSuitsPolynomial(const MICSurvey *s, const MICSpectrum *e)
{
  const char *narrow = "the spectrum is narrow, so nothing more would pay";

  if (s->radius <= DOMINANT) {
    const bool shifted = s->coupling >= MICUnder(STRONG_COUPLING) && s->rowSum > MICUnder(SHIFTED);

    return s->radius < 1 - 2 * MICUnder(EASY) || shifted ? narrow : NULL;
  }
  if (!s->hermitian) return NULL;
  return MICSpectrumIsEasy(e) ? narrow : MICSpectrumIsIndefinite(e) ? "the matrix is indefinite" : NULL;
}

/* A polynomial or a sparse inverse */
static void AddOneLevel(Chooser *c)
{
  const MICSurvey   *s      = c->survey;
  const MICSpectrum *e      = c->spectrum;
  const char        *strong = "a few strong entries hold the coupling";

  if (c->given->base != PC_MONTECARLO_BASE_AUTO) Add(c, UNIFORM, "its base is given");
  else if (s->radius <= DOMINANT && !s->hermitian)
    Add(c, UNIFORM, "the matrix is dominant, and a polynomial spares GMRES its orthogonalisation");
  else if (c->choice.coupling < MICUnder(STRONG_COUPLING))
    Add(c, UNIFORM, "the coupling is spread over many weak entries");
  else if (s->hermitian) Add(c, PRUNED, strong);
  else if (!e->steps) c->choice.question = MICAskForRoots(DEFAULT_GMRES_DEGREE, c->given);
  else if (e->residual < SMALL_RESIDUAL) Add(c, UNIFORM, "a polynomial alone leaves a small residual");
  else { /* far from dominance, as under strong convection, the small systems of an inverse can be nearly singular */
    MICCandidate *inverse  = Add(c, PRUNED, strong),
                 *fallback = Add(c, UNIFORM, "it needs no small system to be regular");

    inverse->rival              = e->residual;
    fallback->options.precision = inverse->options.precision;
    fallback->spectrum          = NULL;
  }
}

static bool NearlySolvedByConstants(const MICSurvey *s)
{
  return s->defect < MICUnder(NEARLY_NULL) * PetscMax(1, s->breadth / 2);
}

PetscBool MICKnowsSlowModes(const MICSurvey *s)
{
  return (PetscBool)(s->hasModes || (NearlySolvedByConstants(s) && s->breadth < MICUnder(BROAD)));
}

static bool Lists(const Chooser *c, PCMonteCarloType type)
{
  for (int k = 0; k < c->choice.count; k++)
    if (c->choice.candidate[k].options.type == type) return true;
  return false;
}

/* What comes after grids and factors needs an estimate or a snapshot, which a short solve does not repay */
static bool IsThrifty(const MICSurvey *s, const MICOptions *given)
{
  const bool modal = s->hasModes && MICMayUseGrids(s, given);

  return given->thrift && !given->nesting && !modal && (s->radius > DOMINANT || s->entries <= FEW_ENTRIES);
}

static void AddAutomatic(Chooser *c)
{
  const MICSurvey *s    = c->survey;
  const bool       near = NearlySolvedByConstants(s), grids = MICMayUseGrids(s, c->given);
  const char      *why = PlainlyPolynomial(s, c->given);

  if (why) {
    Add(c, UNIFORM, why);
    return;
  }

  if (IsTransport(s)) AddFactorOnTrial(c, "the links run one way, as under transport");
  if (grids && near && Least(s) < Hard(s, c->given) && (MICKnowsSlowModes(s) || c->given->nesting))
    AddGridsForConstants(c);

  if (c->given->base == INVERSE || c->given->base == FACTOR) {
    if (!Lists(c, MULTILEVEL) && grids && s->hasModes) Add(c, MULTILEVEL, "its slow modes are given");
    Add(c, UNIFORM, "its base is given");
    return;
  }
  if (!s->hermitian && !near && s->breadth > MICUnder(OUTWEIGHED) && !IsTransport(s))
    AddFactorOnTrial(c, "the links outweigh the diagonal");
  if (IsThrifty(s, c->given)) {
    if (c->given->thrift == MIC_THRIFT_FACTOR && !Lists(c, UNIFORM) && c->given->base == PC_MONTECARLO_BASE_AUTO)
      AddOnBase(c, UNIFORM, FACTOR, "Jacobi was too slow, and this is the next cheapest to set up");
    return;
  }
  /* The survey's coupling depends on the scaling, unless the diagonal dominates; a Hermitian matrix has a better one */
  if (s->hermitian && s->radius > DOMINANT) {
    if (!c->spectrum->steps) {
      c->choice.question.steps = ESTIMATE_STEPS;
      return;
    }
    c->choice.coupling = c->spectrum->coupling;
  }
  why = SpectrumSuitsPolynomial(s, c->spectrum);
  if (!why && !Lists(c, MULTILEVEL) && grids && s->hasModes && (!near || s->least < 10 * Hard(s, c->given)))
    Add(c, MULTILEVEL, "the spectrum is wide, and its slow modes are given");
  if (why) Add(c, UNIFORM, why);
  else AddOneLevel(c);
}

MICChoice MICChoose(const MICSurvey *s, const MICSpectrum *e, const MICOptions *given)
{
  const char *distrust = MICIsAutomatic(given) ? MICDistrustMatrix(s, given->needs) : NULL;
  const char *saddle   = MICSuspectSaddle(s, given);
  Chooser     c        = {s, e, given, {.coupling = s->coupling}};

  if (saddle) Add(&c, PC_MONTECARLO_SADDLE, saddle);
  if (distrust) AddJacobi(&c, distrust);
  else if (MICNamesType(given)) Add(&c, given->type, "");
  else if (!s->hasEntries) Add(&c, UNIFORM, "the matrix gives products but no entries");
  else if (MICGivenOptions(given) & (MIC_OPTIONS_STOPS | MIC_OPTIONS_SUM)) Add(&c, PRUNED, "its options are given");
  else AddAutomatic(&c);
  if (MICIsAutomatic(given) && !distrust && !c.choice.question.steps)
    AddJacobi(&c, given->thrift ? "it costs nothing to try" : "it is always safe");
  return c.choice;
}
