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

static PetscErrorCode Set(PC pc, const MCOptions *o)
{
  MCOptions *old  = &((PC_MonteCarlo *)pc->data)->options;
  MPI_Comm   comm = PetscObjectComm((PetscObject)pc);

  PetscFunctionBegin;
  PetscCheck((unsigned)o->type <= PC_MONTECARLO_MULTILEVEL && (unsigned)o->weights <= PC_MONTECARLO_WEIGHTS_SMOOTHER &&
                 (unsigned)o->precision <= PC_MONTECARLO_PRECISION_FULL &&
                 (unsigned)o->sum <= PC_MONTECARLO_SUM_SERIES &&
                 (unsigned)o->sampling <= PC_MONTECARLO_SAMPLING_UNIFORM,
             comm, PETSC_ERR_ARG_OUTOFRANGE, "Not a value of the option's enum");
  PetscCall(CheckCount(pc, "grids", o->grids, 1, PETSC_TRUE));
  PetscCall(CheckCount(pc, "levels", o->levels, 0, PETSC_TRUE));
  PetscCall(CheckCount(pc, "depth", o->depth, 0, PETSC_TRUE));
  PetscCall(CheckCount(pc, "fill", o->fill, 1, PETSC_TRUE));
  PetscCall(CheckCount(pc, "walks", o->walks, 1, PETSC_TRUE));
  PetscCheck(o->levels <= MC_MOST_LEVELS, comm, PETSC_ERR_ARG_OUTOFRANGE, "-pc_montecarlo_levels must be at most %d",
             MC_MOST_LEVELS);
  PetscCheck((o->threshold >= 0 && o->threshold <= 1) || o->threshold == PETSC_DECIDE, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-pc_montecarlo_threshold must be between 0 and 1, not %g", (double)o->threshold);
  if (o->type != old->type || o->weights != old->weights || o->precision != old->precision || o->sum != old->sum ||
      o->sampling != old->sampling || o->grids != old->grids || o->levels != old->levels || o->depth != old->depth ||
      o->fill != old->fill || o->walks != old->walks || o->seed != old->seed || o->threshold != old->threshold)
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
  MCOptions o = ((PC_MonteCarlo *)pc->data)->options;
  PetscBool given;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Monte Carlo options");
  PetscCall(PetscOptionsEnum("-pc_montecarlo_type", "How walks are taken", "PCMonteCarloSetType", PCMonteCarloTypes,
                             (PetscEnum)o.type, (PetscEnum *)&o.type, NULL));
  PetscCall(ReadCount(pc, PetscOptionsObject, "-pc_montecarlo_grids", "Most grids; 1 holds auto to one level",
                      "PCMonteCarloSetGrids", &o.grids));
  PetscCall(ReadCount(pc, PetscOptionsObject, "-pc_montecarlo_levels", "Products with the matrix in an application",
                      "PCMonteCarloSetLevels", &o.levels));
  PetscCall(PetscOptionsEnum("-pc_montecarlo_weights", "Polynomial that combines the levels", "PCMonteCarloSetWeights",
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
  PetscCall(Set(pc, &o));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsMonteCarlo(PC pc)
{
  return (PetscBool)(pc->ops->setfromoptions == PCSetFromOptions_MonteCarlo);
}

static PetscErrorCode SetField(PC pc, size_t offset, const void *value, size_t size)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  if (!IsMonteCarlo(pc)) PetscFunctionReturn(PETSC_SUCCESS);
  MCOptions options = ((PC_MonteCarlo *)pc->data)->options;
  memcpy((char *)&options + offset, value, size);
  PetscCall(Set(pc, &options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetField(PC pc, size_t offset, void *value, size_t size)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  PetscAssertPointer(value, 2);
  PetscCheck(IsMonteCarlo(pc), PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_WRONG,
             "The PC is not of type " PCMONTECARLO);
  memcpy(value, (const char *)&((PC_MonteCarlo *)pc->data)->options + offset, size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCMonteCarloSetType(PC pc, PCMonteCarloType type)
{
  return SetField(pc, offsetof(MCOptions, type), &type, sizeof type);
}

PetscErrorCode PCMonteCarloGetType(PC pc, PCMonteCarloType *type)
{
  return GetField(pc, offsetof(MCOptions, type), type, sizeof *type);
}

PetscErrorCode PCMonteCarloSetGrids(PC pc, PetscInt grids)
{
  return SetField(pc, offsetof(MCOptions, grids), &grids, sizeof grids);
}

PetscErrorCode PCMonteCarloGetGrids(PC pc, PetscInt *grids)
{
  return GetField(pc, offsetof(MCOptions, grids), grids, sizeof *grids);
}

PetscErrorCode PCMonteCarloSetLevels(PC pc, PetscInt levels)
{
  return SetField(pc, offsetof(MCOptions, levels), &levels, sizeof levels);
}

PetscErrorCode PCMonteCarloGetLevels(PC pc, PetscInt *levels)
{
  return GetField(pc, offsetof(MCOptions, levels), levels, sizeof *levels);
}

PetscErrorCode PCMonteCarloSetWeights(PC pc, PCMonteCarloWeights weights)
{
  return SetField(pc, offsetof(MCOptions, weights), &weights, sizeof weights);
}

PetscErrorCode PCMonteCarloGetWeights(PC pc, PCMonteCarloWeights *weights)
{
  return GetField(pc, offsetof(MCOptions, weights), weights, sizeof *weights);
}

PetscErrorCode PCMonteCarloSetPrecision(PC pc, PCMonteCarloPrecision precision)
{
  return SetField(pc, offsetof(MCOptions, precision), &precision, sizeof precision);
}

PetscErrorCode PCMonteCarloGetPrecision(PC pc, PCMonteCarloPrecision *precision)
{
  return GetField(pc, offsetof(MCOptions, precision), precision, sizeof *precision);
}

PetscErrorCode PCMonteCarloSetThreshold(PC pc, PetscReal threshold)
{
  return SetField(pc, offsetof(MCOptions, threshold), &threshold, sizeof threshold);
}

PetscErrorCode PCMonteCarloGetThreshold(PC pc, PetscReal *threshold)
{
  return GetField(pc, offsetof(MCOptions, threshold), threshold, sizeof *threshold);
}

PetscErrorCode PCMonteCarloSetDepth(PC pc, PetscInt depth)
{
  return SetField(pc, offsetof(MCOptions, depth), &depth, sizeof depth);
}

PetscErrorCode PCMonteCarloGetDepth(PC pc, PetscInt *depth)
{
  return GetField(pc, offsetof(MCOptions, depth), depth, sizeof *depth);
}

PetscErrorCode PCMonteCarloSetFill(PC pc, PetscInt fill)
{
  return SetField(pc, offsetof(MCOptions, fill), &fill, sizeof fill);
}

PetscErrorCode PCMonteCarloGetFill(PC pc, PetscInt *fill)
{
  return GetField(pc, offsetof(MCOptions, fill), fill, sizeof *fill);
}

PetscErrorCode PCMonteCarloSetSum(PC pc, PCMonteCarloSum sum)
{
  return SetField(pc, offsetof(MCOptions, sum), &sum, sizeof sum);
}

PetscErrorCode PCMonteCarloGetSum(PC pc, PCMonteCarloSum *sum)
{
  return GetField(pc, offsetof(MCOptions, sum), sum, sizeof *sum);
}

PetscErrorCode PCMonteCarloSetWalks(PC pc, PetscInt walks)
{
  return SetField(pc, offsetof(MCOptions, walks), &walks, sizeof walks);
}

PetscErrorCode PCMonteCarloGetWalks(PC pc, PetscInt *walks)
{
  return GetField(pc, offsetof(MCOptions, walks), walks, sizeof *walks);
}

PetscErrorCode PCMonteCarloSetSeed(PC pc, PetscInt seed)
{
  return SetField(pc, offsetof(MCOptions, seed), &seed, sizeof seed);
}

PetscErrorCode PCMonteCarloGetSeed(PC pc, PetscInt *seed)
{
  return GetField(pc, offsetof(MCOptions, seed), seed, sizeof *seed);
}

PetscErrorCode PCMonteCarloSetSampling(PC pc, PCMonteCarloSampling sampling)
{
  return SetField(pc, offsetof(MCOptions, sampling), &sampling, sizeof sampling);
}

PetscErrorCode PCMonteCarloGetSampling(PC pc, PCMonteCarloSampling *sampling)
{
  return GetField(pc, offsetof(MCOptions, sampling), sampling, sizeof *sampling);
}
