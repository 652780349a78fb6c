/* The inside of PCMONTECARLO. docs/method.md has the mathematics. */
#pragma once

#include <petsc/private/pcimpl.h>
#include "../mat/operator.h"

extern PetscLogEvent MIC_Walks, MIC_Spectrum;

#define MC_MOST_LEVELS       100000
#define MC_MOST_GMRES_LEVELS 100 /* its set-up holds a vector for each */

typedef struct {
  PCMonteCarloType      type;
  PCMonteCarloWeights   weights;
  PCMonteCarloPrecision precision;
  PCMonteCarloSum       sum;
  PCMonteCarloSampling  sampling;
  PetscInt              levels, depth, fill, walks, seed; /* all but seed may be PETSC_DECIDE */
  PetscReal             threshold;                        /* likewise */
} MCOptions;

/* What one pass tells of the matrix. Nothing here depends on the partition, but for rounding in sums.
   Means are over the rows that hold more than their diagonal. */
typedef struct {
  PetscBool hasEntries, hermitian; /* hermitian implies a diagonal of one sign */
  PetscReal sign;                  /* -1 if the matrix is Hermitian with a negative diagonal, else 1 */
  PetscReal rows, entries;
  PetscReal radius;   /* the largest row sum of |C|, which bounds the spectrum of C */
  PetscReal rowSum;   /* the mean row sum of D^-1 A, which is small if constants are near a null space */
  PetscReal coupling; /* the mean row sum of |C|^2: 1/6 on a plain 3-D grid, 1/2 along a line */
  PetscReal leastDiagonal, mostDiagonal; /* in modulus */
} MCSurvey;

/* Estimates of the core's spectrum. For a nonsymmetric core, least is a real part, and most has the imaginary added. */
typedef struct {
  PetscInt  steps; /* 0 if there is no estimate */
  PetscReal least, most;
  PetscReal coupling; /* as the survey's, but of the core */
  PetscInt  roots;
  PetscReal residual; /* that the GMRES polynomial leaves of the start vector */
  PetscReal real[MC_MOST_GMRES_LEVELS + 1], imaginary[MC_MOST_GMRES_LEVELS + 1]; /* of the GMRES polynomial */
} MCSpectrum;

/* A level: z' = z + momentum (z - z_before) + gain (h - K z), from z = 0. All weights take this form. */
typedef struct {
  PetscScalar momentum, gain;
} MCLevel;

/*
  M = sign out post p(K) pre in, where in and out are diagonal, and each of the four may be absent. The core K is

  - for type uniform, I plus one packed operator, the scaled matrix without its diagonal;
  - for type pruned, the product of up to three, applied from first to last;
  - or sign left A right with the program's own matrix, for a shell and for estimates.
*/
typedef struct {
  const PetscScalar *in, *out, *left, *right;
  MICOperator        pre, post, core[3];
  int                cores;
  PetscBool          hollow, transposed;
  Mat                live;
} MCForm;

/* The steps of a walk: from state s to target[k], for start[s] <= k < start[s + 1], in descending probability */
typedef struct {
  PetscInt    target;
  PetscReal   probability; /* almost optimal */
  PetscScalar weight;      /* C(target, s) */
} MCStep;

typedef struct {
  MICNeighbourhood near;
  PetscInt        *start;
  MCStep          *step;
} MCTransitions;

typedef struct {
  MCOptions      set, chosen; /* as the user left them, and with every choice made */
  MICSource      how;
  MCSurvey       survey;
  MCSpectrum     spectrum;
  PetscReal      lower, upper; /* the interval of the weights */
  const char    *reason;       /* for the automatic choice */
  PetscReal      rival;        /* the residual of type uniform, if that was estimated before pruned was chosen */
  char           failure[512]; /* empty unless the set-up failed */
  char           unfit[64];    /* the last KSP, if it needs a fixed operator and this is not one */
  PetscInt       n;
  PetscScalar   *scale; /* |D|^-1/2 for a Hermitian matrix, else D^-1 */
  MICOperator    matrix, factor, cofactor, transposes[2];
  PetscLogDouble factorEntries;
  MCForm         form;
  PetscInt       levels; /* of the recurrence, the first included */
  MCLevel       *level;
  MCTransitions  transitions; /* type random */
  PetscScalar   *work;
  int            workColumns;
  Vec            liveIn, liveOut;
  PetscBool      fixedSweeps; /* inside a KSPSolve() that takes no norms */
  int            blasHolds;
} PC_MonteCarlo;

static inline PetscBool MCFailed(const PC_MonteCarlo *mc)
{
  return (PetscBool)(mc->failure[0] != 0);
}

/* Between work vectors, so that they start on cache lines, and not all in one cache set */
static inline size_t MCStride(const PC_MonteCarlo *mc)
{
  return ((size_t)mc->n + 511) / 512 * 512 + 104;
}

/* Records a failure of the set-up, which all ranks must have found, and returns from the calling function */
#define MCFail(mc, ...)                                                                                                \
  do {                                                                                                                 \
    PetscCall(PetscSNPrintf((mc)->failure, sizeof(mc)->failure, __VA_ARGS__));                                         \
    PetscFunctionReturn(PETSC_SUCCESS);                                                                                \
  } while (0)

/* A number in [0, 1) that depends on the key alone */
static inline double MCUniform(uint64_t key)
{
  return (double)(MICMix((key + 1) * 0x9e3779b97f4a7c15u) >> 11) * 0x1p-53;
}

PetscErrorCode PCCreate_MonteCarlo(PC);

/* options.c */
extern const MCOptions   MCDefaults;
extern const char *const PCMonteCarloTypes[];
extern const char *const PCMonteCarloWeightings[];
extern const char *const PCMonteCarloPrecisions[];
extern const char *const PCMonteCarloSums[];
extern const char *const PCMonteCarloSamplings[];
PetscErrorCode           PCSetFromOptions_MonteCarlo(PC, MICOptionItems);

/* setup.c */
PetscErrorCode PCSetUp_MonteCarlo(PC);
PetscErrorCode PCReset_MonteCarlo(PC);
PetscErrorCode MCCheckEntries(PC, double entries, const char cure[]);
PetscErrorCode MCAllocateFactor(PC, const char cure[], MICCSR *);

/* view.c */
#define MC_IGNORED "some of the given options belong to another type, and have no effect\n"
#define MC_UNFIT   "type random is not linear, but KSP %s needs a fixed operator: use fgmres, fcg or richardson\n"
PetscErrorCode PCView_MonteCarlo(PC, PetscViewer);

/* survey.c, symmetry.c: fill survey and scale. The last two read the diagonal in scale. */
PetscErrorCode MCSurveyEntries(PC, Mat *A);
PetscErrorCode MCSurveyShell(PC);
PetscErrorCode MCProbeSymmetry(PC, Mat A, PetscReal tolerance, PetscBool *);
PetscErrorCode MCSymmetrize(PC, Mat *A, PetscBool *);

/* auto.c: fills chosen, first all but the weights, then those for the core in form, with their levels */
PetscErrorCode MCChooseMethod(PC);
PetscErrorCode MCChooseWeights(PC);
PetscBool      MCIgnoresOptions(const PC_MonteCarlo *);

/* spectrum.c and weights.c */
PetscErrorCode MCEstimate(PC, PetscInt steps, PetscBool roots);
PetscErrorCode MCProbeLevels(PC, PetscReal *residual);
PetscErrorCode MCSetLevels(PC);

/* levels.c */
PetscErrorCode MCApplyCore(PC, const MCForm *, int count, const MICUpdate[]);
PetscErrorCode MCApply(PC, const MCForm *, int count, const PetscScalar *const b[], PetscScalar *const y[],
                       PetscBool add);
PetscErrorCode MCGetTransposedForm(PC, MCForm *);

/* richardson.c */
PetscErrorCode PCApplyRichardson_MonteCarlo(PC, Vec, Vec, Vec, PetscReal, PetscReal, PetscReal, PetscInt, PetscBool,
                                            PetscInt *, PCRichardsonConvergedReason *);

/* The methods. The closed sum returns the local rows of G or B, and the series the local columns of B. */
PetscErrorCode MCClosedSum(PC, Mat A, MICCSR *);
PetscErrorCode MCSeriesSum(PC, Mat A, MICCSR *);
PetscErrorCode MCRandomSetUp(PC, Mat A);
PetscErrorCode MCRandomApply(PC, const PetscScalar b[], PetscScalar y[]);

/* transitions.c */
PetscErrorCode MCTransitionsCreate(PC, Mat A, PetscInt steps, MCTransitions *);
PetscErrorCode MCTransitionsDestroy(MCTransitions *);

/* Entry i of D^-1 */
static inline PetscScalar MCInverseDiagonal(const PC_MonteCarlo *mc, PetscInt i)
{
  return mc->survey.hermitian ? mc->survey.sign * mc->scale[i] * mc->scale[i] : mc->scale[i];
}
