#include "pc/options.h"
#include "pc/data.h"

static PetscErrorCode CheckCount(PC pc, const char name[], PetscInt value, PetscInt least, PetscBool mayDecide)
{
  PetscFunctionBegin;
  PetscCheck(value >= least || (mayDecide && value == PETSC_DECIDE), PetscObjectComm((PetscObject)pc),
             PETSC_ERR_ARG_OUTOFRANGE, "-pc_montecarlo_%s must be at least %" PetscInt_FMT ", not %" PetscInt_FMT "%s",
             name, least, value, value < 0 ? ", which is negative" : "");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCMonteCarloSetOptions(PC pc, const MICOptions *o)
{
  MICOptions *old  = &((PC_MonteCarlo *)pc->data)->options;
  MPI_Comm    comm = PetscObjectComm((PetscObject)pc);

  PetscFunctionBegin;
  PetscCheck(
      (unsigned)o->type < (unsigned)MICTypeCount() && (unsigned)o->weights <= PC_MONTECARLO_WEIGHTS_SMOOTHER &&
          (unsigned)o->base <= PC_MONTECARLO_BASE_FACTOR && (unsigned)o->precision <= PC_MONTECARLO_PRECISION_FULL &&
          (unsigned)o->sum <= PC_MONTECARLO_SUM_SERIES && (unsigned)o->sampling <= PC_MONTECARLO_SAMPLING_UNIFORM,
      comm, PETSC_ERR_ARG_OUTOFRANGE, "Not a value of the option's enum");
  PetscCall(CheckCount(pc, "grids", o->grids, 1, PETSC_TRUE));
  PetscCall(CheckCount(pc, "levels", o->degree, 0, PETSC_TRUE));
  PetscCall(CheckCount(pc, "depth", o->depth, 0, PETSC_TRUE));
  PetscCall(CheckCount(pc, "fill", o->fill, 1, PETSC_TRUE));
  PetscCall(CheckCount(pc, "walks", o->walks, 1, PETSC_TRUE));
  PetscCheck(o->degree <= MIC_MOST_DEGREE, comm, PETSC_ERR_ARG_OUTOFRANGE, "-pc_montecarlo_levels must be at most %d",
             MIC_MOST_DEGREE);
  PetscCheck((o->threshold >= 0 && o->threshold <= 1) || o->threshold == PETSC_DECIDE, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-pc_montecarlo_threshold must be between 0 and 1, not %g", (double)o->threshold);
  if (o->type != old->type || o->base != old->base || o->weights != old->weights || o->precision != old->precision ||
      o->sum != old->sum || o->sampling != old->sampling || o->grids != old->grids || o->degree != old->degree ||
      o->depth != old->depth || o->fill != old->fill || o->walks != old->walks || o->seed != old->seed ||
      o->threshold != old->threshold)
    pc->setupcalled = PETSC_FALSE;
  *old = *o;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On the command line -1 is a mistake, not PETSC_DECIDE */
static PetscErrorCode ReadCount(PC pc, MICOptionItems PetscOptionsObject, const char option[], const char text[],
                                const char page[], PetscInt *value)
{
  PetscBool given;

  PetscFunctionBegin;
  PetscCall(PetscOptionsInt(option, text, page, *value, value, &given));
  if (given) PetscCall(CheckCount(pc, option + strlen("-pc_montecarlo_"), *value, 0, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCSetFromOptions_MonteCarlo(PC pc, MICOptionItems PetscOptionsObject)
{
  MICOptions  o = ((PC_MonteCarlo *)pc->data)->options;
  PetscBool   given;
  PetscInt    type = o.type;
  const char *types[MIC_MOST_TYPES];

  PetscFunctionBegin;
  for (int t = 0; t < MICTypeCount(); t++) types[t] = MICTypeGet((PCMonteCarloType)t)->option;
  PetscOptionsHeadBegin(PetscOptionsObject, "Monte Carlo options");
  PetscCall(PetscOptionsEList("-pc_montecarlo_type", "Method", "PCMonteCarloSetType", types, MICTypeCount(),
                              types[type], &type, NULL));
  o.type = (PCMonteCarloType)type;
  PetscCall(PetscOptionsEnum("-pc_montecarlo_base", "What the polynomial or the finest smoother stands on",
                             "PCMonteCarloSetBase", PCMonteCarloBases, (PetscEnum)o.base, (PetscEnum *)&o.base, NULL));
  PetscCall(ReadCount(pc, PetscOptionsObject, "-pc_montecarlo_grids", "Most grids; 1 holds auto to one level",
                      "PCMonteCarloSetGrids", &o.grids));
  PetscCall(ReadCount(pc, PetscOptionsObject, "-pc_montecarlo_levels", "Degree of the polynomial or the smoothers",
                      "PCMonteCarloSetLevels", &o.degree));
  PetscCall(PetscOptionsEnum("-pc_montecarlo_weights", "Kind of polynomial", "PCMonteCarloSetWeights",
                             PCMonteCarloWeightings, (PetscEnum)o.weights, (PetscEnum *)&o.weights, NULL));
  PetscCall(PetscOptionsEnum("-pc_montecarlo_precision", "Precision of the stored values", "PCMonteCarloSetPrecision",
                             PCMonteCarloPrecisions, (PetscEnum)o.precision, (PetscEnum *)&o.precision, NULL));
  PetscCall(PetscOptionsReal("-pc_montecarlo_threshold", "Least probability or weight of a walk",
                             "PCMonteCarloSetThreshold", o.threshold, &o.threshold, &given));
  PetscCall(ReadCount(pc, PetscOptionsObject, "-pc_montecarlo_depth", "Most steps of a walk", "PCMonteCarloSetDepth",
                      &o.depth));
  PetscCall(ReadCount(pc, PetscOptionsObject, "-pc_montecarlo_fill", "Most states in a row of the closed sum",
                      "PCMonteCarloSetFill", &o.fill));
  PetscCall(PetscOptionsEnum("-pc_montecarlo_sum", "Walks that type pruned sums", "PCMonteCarloSetSum",
                             PCMonteCarloSums, (PetscEnum)o.sum, (PetscEnum *)&o.sum, NULL));
  PetscCall(ReadCount(pc, PetscOptionsObject, "-pc_montecarlo_walks", "Random walks in an application",
                      "PCMonteCarloSetWalks", &o.walks));
  PetscCall(
      PetscOptionsInt("-pc_montecarlo_seed", "Seed of the random walks", "PCMonteCarloSetSeed", o.seed, &o.seed, NULL));
  PetscCall(PetscOptionsEnum("-pc_montecarlo_sampling", "Probabilities of the random walks", "PCMonteCarloSetSampling",
                             PCMonteCarloSamplings, (PetscEnum)o.sampling, (PetscEnum *)&o.sampling, NULL));
  PetscOptionsHeadEnd();
  PetscCheck(!given || o.threshold != PETSC_DECIDE, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_OUTOFRANGE,
             "-pc_montecarlo_threshold cannot be negative");
  PetscCall(PCMonteCarloSetOptions(pc, &o));
  PetscFunctionReturn(PETSC_SUCCESS);
}
