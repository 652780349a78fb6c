/* The setters and getters of PCMONTECARLO */
#include "pc/data.h"
#include "pc/options.h"

/* The value comes once more as a number, which all ranks must agree on */
static PetscErrorCode SetField(PC pc, size_t offset, const void *value, size_t size, PETSC_UNUSED PetscReal number)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  PetscValidLogicalCollectiveReal(pc, number, 2);
  if (!PCIsMonteCarlo(pc)) PetscFunctionReturn(PETSC_SUCCESS);
  MICOptions options = ((PC_MonteCarlo *)pc->data)->options;
  memcpy((char *)&options + offset, value, size);
  PetscCall(PCMonteCarloSetOptions(pc, &options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetField(PC pc, size_t offset, void *value, size_t size)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  PetscAssertPointer(value, 2);
  PetscCheck(PCIsMonteCarlo(pc), PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_WRONG,
             "The PC is not of type " PCMONTECARLO);
  memcpy(value, (const char *)&((PC_MonteCarlo *)pc->data)->options + offset, size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCMonteCarloSetType - Sets how walks are taken

  Logically Collective

  Input Parameters:
+ pc   - the preconditioner
- type - `PC_MONTECARLO_AUTO` (the default) chooses from a survey of the matrix

  Options Database Key:
. -pc_montecarlo_type <auto,uniform,pruned,random,multilevel,saddle> - the type

  Level: beginner

  Note:
  `PCView()` shows the choice and its reason. `PC_MONTECARLO_RANDOM` is not linear, and needs a flexible Krylov
  method.

.seealso: `PCMONTECARLO`, `PCMonteCarloGetType()`
@*/
PetscErrorCode PCMonteCarloSetType(PC pc, PCMonteCarloType type)
{
  return SetField(pc, offsetof(MICOptions, type), &type, sizeof type, (PetscReal)type);
}

/*@
  PCMonteCarloGetType - Gets the setting of `PCMonteCarloSetType()`

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. type - how walks are taken

  Level: beginner

.seealso: `PCMONTECARLO`, `PCMonteCarloSetType()`
@*/
PetscErrorCode PCMonteCarloGetType(PC pc, PCMonteCarloType *type)
{
  return GetField(pc, offsetof(MICOptions, type), type, sizeof *type);
}

/*@
  PCMonteCarloSetBase - Sets what the polynomial stands on: that of one level, or the smoother of the finest grid

  Logically Collective

  Input Parameters:
+ pc   - the preconditioner
- base - `PC_MONTECARLO_BASE_AUTO` (the default) chooses from a survey of the matrix, and by trial

  Options Database Key:
. -pc_montecarlo_base <auto,diagonal,inverse,factor> - the base

  Level: intermediate

  Note:
  A factor depends on how the rows are shared among the ranks. With `PC_MONTECARLO_BASE_DIAGONAL` or
  `PC_MONTECARLO_BASE_INVERSE` the preconditioner is the same on any number of them.

.seealso: `PCMONTECARLO`, `PCMonteCarloGetBase()`
@*/
PetscErrorCode PCMonteCarloSetBase(PC pc, PCMonteCarloBase base)
{
  return SetField(pc, offsetof(MICOptions, base), &base, sizeof base, (PetscReal)base);
}

/*@
  PCMonteCarloGetBase - Gets the setting of `PCMonteCarloSetBase()`

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. base - what the polynomial stands on

  Level: intermediate

.seealso: `PCMONTECARLO`, `PCMonteCarloSetBase()`
@*/
PetscErrorCode PCMonteCarloGetBase(PC pc, PCMonteCarloBase *base)
{
  return GetField(pc, offsetof(MICOptions, base), base, sizeof *base);
}

/*@
  PCMonteCarloSetGrids - Sets the most grids of the multilevel method

  Logically Collective

  Input Parameters:
+ pc    - the preconditioner
- grids - at least 1, or `PETSC_DECIDE` (the default) for as many as it takes

  Options Database Key:
. -pc_montecarlo_grids <g> - the most grids

  Level: intermediate

  Note:
  With 1, the automatic type keeps to the one-level methods.

.seealso: `PCMONTECARLO`, `PCMonteCarloGetGrids()`
@*/
PetscErrorCode PCMonteCarloSetGrids(PC pc, PetscInt grids)
{
  return SetField(pc, offsetof(MICOptions, grids), &grids, sizeof grids, (PetscReal)grids);
}

/*@
  PCMonteCarloGetGrids - Gets the setting of `PCMonteCarloSetGrids()`

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. grids - the most grids of the multilevel method

  Level: intermediate

.seealso: `PCMONTECARLO`, `PCMonteCarloSetGrids()`
@*/
PetscErrorCode PCMonteCarloGetGrids(PC pc, PetscInt *grids)
{
  return GetField(pc, offsetof(MICOptions, grids), grids, sizeof *grids);
}

/*@
  PCMonteCarloSetLevels - Sets the degree of the polynomial, or of each smoother

  Logically Collective

  Input Parameters:
+ pc     - the preconditioner
- levels - from 0 to 100,000, or `PETSC_DECIDE` (the default)

  Options Database Key:
. -pc_montecarlo_levels <m> - the degree

  Level: intermediate

  Note:
  CG is safe with an even number. Given without a type, it selects a one-level method. For multigrid it is the
  degree of each smoother.

.seealso: `PCMONTECARLO`, `PCMonteCarloGetLevels()`
@*/
PetscErrorCode PCMonteCarloSetLevels(PC pc, PetscInt levels)
{
  return SetField(pc, offsetof(MICOptions, degree), &levels, sizeof levels, (PetscReal)levels);
}

/*@
  PCMonteCarloGetLevels - Gets the setting of `PCMonteCarloSetLevels()`

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. levels - the degree of the polynomial, or of each smoother

  Level: intermediate

.seealso: `PCMONTECARLO`, `PCMonteCarloSetLevels()`
@*/
PetscErrorCode PCMonteCarloGetLevels(PC pc, PetscInt *levels)
{
  return GetField(pc, offsetof(MICOptions, degree), levels, sizeof *levels);
}

/*@
  PCMonteCarloSetWeights - Sets the kind of polynomial

  Logically Collective

  Input Parameters:
+ pc      - the preconditioner
- weights - `PC_MONTECARLO_WEIGHTS_AUTO` (the default) chooses by symmetry and spectrum

  Options Database Key:
. -pc_montecarlo_weights <auto,neumann,chebyshev,gmres,smoother> - the weights

  Level: intermediate

  Note:
  Given without a type, they select a one-level method. Those of GMRES do not suit CG.

.seealso: `PCMONTECARLO`, `PCMonteCarloGetWeights()`
@*/
PetscErrorCode PCMonteCarloSetWeights(PC pc, PCMonteCarloWeights weights)
{
  return SetField(pc, offsetof(MICOptions, weights), &weights, sizeof weights, (PetscReal)weights);
}

/*@
  PCMonteCarloGetWeights - Gets the setting of `PCMonteCarloSetWeights()`

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. weights - the kind of polynomial

  Level: intermediate

.seealso: `PCMONTECARLO`, `PCMonteCarloSetWeights()`
@*/
PetscErrorCode PCMonteCarloGetWeights(PC pc, PCMonteCarloWeights *weights)
{
  return GetField(pc, offsetof(MICOptions, weights), weights, sizeof *weights);
}

/*@
  PCMonteCarloSetPrecision - Sets the precision of the stored values

  Logically Collective

  Input Parameters:
+ pc        - the preconditioner
- precision - single (the default) or full

  Options Database Key:
. -pc_montecarlo_precision <single,full> - the precision

  Level: advanced

  Note:
  Vectors and sums keep PETSc's precision. Values that would leave the range of single precision are stored in full.

.seealso: `PCMONTECARLO`, `PCMonteCarloGetPrecision()`
@*/
PetscErrorCode PCMonteCarloSetPrecision(PC pc, PCMonteCarloPrecision precision)
{
  return SetField(pc, offsetof(MICOptions, precision), &precision, sizeof precision, (PetscReal)precision);
}

/*@
  PCMonteCarloGetPrecision - Gets the setting of `PCMonteCarloSetPrecision()`

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. precision - the precision of the stored values

  Level: advanced

.seealso: `PCMONTECARLO`, `PCMonteCarloSetPrecision()`
@*/
PetscErrorCode PCMonteCarloGetPrecision(PC pc, PCMonteCarloPrecision *precision)
{
  return GetField(pc, offsetof(MICOptions, precision), precision, sizeof *precision);
}

/*@
  PCMonteCarloSetThreshold - Sets the least probability or weight with which a walk goes on

  Logically Collective

  Input Parameters:
+ pc        - the preconditioner
- threshold - from 0 to 1, or `PETSC_DECIDE` (the default)

  Options Database Key:
. -pc_montecarlo_threshold <t> - the threshold

  Level: advanced

  Note:
  It is for the types pruned and random. Given without a type, it selects the first.

.seealso: `PCMONTECARLO`, `PCMonteCarloGetThreshold()`
@*/
PetscErrorCode PCMonteCarloSetThreshold(PC pc, PetscReal threshold)
{
  return SetField(pc, offsetof(MICOptions, threshold), &threshold, sizeof threshold, (PetscReal)threshold);
}

/*@
  PCMonteCarloGetThreshold - Gets the setting of `PCMonteCarloSetThreshold()`

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. threshold - the least probability or weight with which a walk goes on

  Level: advanced

.seealso: `PCMONTECARLO`, `PCMonteCarloSetThreshold()`
@*/
PetscErrorCode PCMonteCarloGetThreshold(PC pc, PetscReal *threshold)
{
  return GetField(pc, offsetof(MICOptions, threshold), threshold, sizeof *threshold);
}

/*@
  PCMonteCarloSetDepth - Sets the most steps of a walk

  Logically Collective

  Input Parameters:
+ pc    - the preconditioner
- depth - at least 0, or `PETSC_DECIDE` (the default)

  Options Database Key:
. -pc_montecarlo_depth <d> - the depth

  Level: advanced

  Note:
  It is for the types pruned and random. Given without a type, it selects the first.

.seealso: `PCMONTECARLO`, `PCMonteCarloGetDepth()`
@*/
PetscErrorCode PCMonteCarloSetDepth(PC pc, PetscInt depth)
{
  return SetField(pc, offsetof(MICOptions, depth), &depth, sizeof depth, (PetscReal)depth);
}

/*@
  PCMonteCarloGetDepth - Gets the setting of `PCMonteCarloSetDepth()`

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. depth - the most steps of a walk

  Level: advanced

.seealso: `PCMONTECARLO`, `PCMonteCarloSetDepth()`
@*/
PetscErrorCode PCMonteCarloGetDepth(PC pc, PetscInt *depth)
{
  return GetField(pc, offsetof(MICOptions, depth), depth, sizeof *depth);
}

/*@
  PCMonteCarloSetFill - Sets the most states in a row of the closed sum

  Logically Collective

  Input Parameters:
+ pc   - the preconditioner
- fill - from 1 to 512, or `PETSC_DECIDE` (the default) for at most 1.5 times a mean row

  Options Database Key:
. -pc_montecarlo_fill <f> - the fill

  Level: advanced

  Note:
  The set-up grows with its cube. Given without a type, it selects type pruned.

.seealso: `PCMONTECARLO`, `PCMonteCarloGetFill()`
@*/
PetscErrorCode PCMonteCarloSetFill(PC pc, PetscInt fill)
{
  return SetField(pc, offsetof(MICOptions, fill), &fill, sizeof fill, (PetscReal)fill);
}

/*@
  PCMonteCarloGetFill - Gets the setting of `PCMonteCarloSetFill()`

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. fill - the most states in a row of the closed sum

  Level: advanced

.seealso: `PCMONTECARLO`, `PCMonteCarloSetFill()`
@*/
PetscErrorCode PCMonteCarloGetFill(PC pc, PetscInt *fill)
{
  return GetField(pc, offsetof(MICOptions, fill), fill, sizeof *fill);
}

/*@
  PCMonteCarloSetSum - Sets which walks type pruned sums

  Logically Collective

  Input Parameters:
+ pc  - the preconditioner
- sum - all inside a set of states (the default), or those above the threshold

  Options Database Key:
. -pc_montecarlo_sum <closed,series> - the sum

  Level: advanced

  Note:
  The series is not symmetric, and converges only under diagonal dominance.

.seealso: `PCMONTECARLO`, `PCMonteCarloGetSum()`
@*/
PetscErrorCode PCMonteCarloSetSum(PC pc, PCMonteCarloSum sum)
{
  return SetField(pc, offsetof(MICOptions, sum), &sum, sizeof sum, (PetscReal)sum);
}

/*@
  PCMonteCarloGetSum - Gets the setting of `PCMonteCarloSetSum()`

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. sum - which walks type pruned sums

  Level: advanced

.seealso: `PCMONTECARLO`, `PCMonteCarloSetSum()`
@*/
PetscErrorCode PCMonteCarloGetSum(PC pc, PCMonteCarloSum *sum)
{
  return GetField(pc, offsetof(MICOptions, sum), sum, sizeof *sum);
}

/*@
  PCMonteCarloSetWalks - Sets the number of random walks in an application

  Logically Collective

  Input Parameters:
+ pc    - the preconditioner
- walks - at least 1, or `PETSC_DECIDE` (the default) for 64 for each row

  Options Database Key:
. -pc_montecarlo_walks <n> - the walks

  Level: advanced

  Note:
  It is for type random, whose error falls with the square root of the number.

.seealso: `PCMONTECARLO`, `PCMonteCarloGetWalks()`
@*/
PetscErrorCode PCMonteCarloSetWalks(PC pc, PetscInt walks)
{
  return SetField(pc, offsetof(MICOptions, walks), &walks, sizeof walks, (PetscReal)walks);
}

/*@
  PCMonteCarloGetWalks - Gets the setting of `PCMonteCarloSetWalks()`

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. walks - the number of random walks in an application

  Level: advanced

.seealso: `PCMONTECARLO`, `PCMonteCarloSetWalks()`
@*/
PetscErrorCode PCMonteCarloGetWalks(PC pc, PetscInt *walks)
{
  return GetField(pc, offsetof(MICOptions, walks), walks, sizeof *walks);
}

/*@
  PCMonteCarloSetSeed - Sets the seed of the random walks

  Logically Collective

  Input Parameters:
+ pc   - the preconditioner
- seed - any integer; the default is 0

  Options Database Key:
. -pc_montecarlo_seed <s> - the seed

  Level: advanced

.seealso: `PCMONTECARLO`, `PCMonteCarloGetSeed()`
@*/
PetscErrorCode PCMonteCarloSetSeed(PC pc, PetscInt seed)
{
  return SetField(pc, offsetof(MICOptions, seed), &seed, sizeof seed, (PetscReal)seed);
}

/*@
  PCMonteCarloGetSeed - Gets the setting of `PCMonteCarloSetSeed()`

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. seed - the seed of the random walks

  Level: advanced

.seealso: `PCMONTECARLO`, `PCMonteCarloSetSeed()`
@*/
PetscErrorCode PCMonteCarloGetSeed(PC pc, PetscInt *seed)
{
  return GetField(pc, offsetof(MICOptions, seed), seed, sizeof *seed);
}

/*@
  PCMonteCarloSetSampling - Sets the transition probabilities of the random walks

  Logically Collective

  Input Parameters:
+ pc       - the preconditioner
- sampling - almost optimal (the default), or equal

  Options Database Key:
. -pc_montecarlo_sampling <optimal,uniform> - the probabilities

  Level: advanced

.seealso: `PCMONTECARLO`, `PCMonteCarloGetSampling()`
@*/
PetscErrorCode PCMonteCarloSetSampling(PC pc, PCMonteCarloSampling sampling)
{
  return SetField(pc, offsetof(MICOptions, sampling), &sampling, sizeof sampling, (PetscReal)sampling);
}

/*@
  PCMonteCarloGetSampling - Gets the setting of `PCMonteCarloSetSampling()`

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. sampling - the transition probabilities of the random walks

  Level: advanced

.seealso: `PCMONTECARLO`, `PCMonteCarloSetSampling()`
@*/
PetscErrorCode PCMonteCarloGetSampling(PC pc, PCMonteCarloSampling *sampling)
{
  return GetField(pc, offsetof(MICOptions, sampling), sampling, sizeof *sampling);
}
