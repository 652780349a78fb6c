#include "method/options.h"

const char *const PCMonteCarloBases[] = {
    "auto", "diagonal", "inverse", "factor", "PCMonteCarloBase", "PC_MONTECARLO_BASE_", NULL};
const char *const PCMonteCarloWeightings[] = {
    "auto", "neumann", "chebyshev", "gmres", "smoother", "PCMonteCarloWeights", "PC_MONTECARLO_WEIGHTS_", NULL};
const char *const PCMonteCarloPrecisions[] = {"single", "full", "PCMonteCarloPrecision", "PC_MONTECARLO_PRECISION_",
                                              NULL};
const char *const PCMonteCarloSums[]       = {"closed", "series", "PCMonteCarloSum", "PC_MONTECARLO_SUM_", NULL};
const char *const PCMonteCarloSamplings[]  = {"optimal", "uniform", "PCMonteCarloSampling", "PC_MONTECARLO_SAMPLING_",
                                              NULL};

const MICOptions MICDefaults = {.grids     = PETSC_DECIDE,
                                .degree    = PETSC_DECIDE,
                                .depth     = PETSC_DECIDE,
                                .fill      = PETSC_DECIDE,
                                .walks     = PETSC_DECIDE,
                                .threshold = PETSC_DECIDE,
                                .needs     = MIC_NEEDS_FAIR_NORM};

unsigned MICGivenOptions(const MICOptions *o)
{
  unsigned given = 0;

  if (o->degree != PETSC_DECIDE) given |= MIC_OPTIONS_DEGREE;
  if (o->weights != PC_MONTECARLO_WEIGHTS_AUTO) given |= MIC_OPTIONS_WEIGHTS;
  if (o->threshold != PETSC_DECIDE || o->depth != PETSC_DECIDE) given |= MIC_OPTIONS_STOPS;
  if (o->fill != PETSC_DECIDE || o->sum != PC_MONTECARLO_SUM_CLOSED) given |= MIC_OPTIONS_SUM;
  if (o->walks != PETSC_DECIDE || o->seed || o->sampling != PC_MONTECARLO_SAMPLING_OPTIMAL) given |= MIC_OPTIONS_WALKS;
  return given;
}

PetscBool MICNamesType(const MICOptions *o)
{
  return (PetscBool)(o->type != PC_MONTECARLO_AUTO && o->type != PC_MONTECARLO_SADDLE);
}

PetscBool MICIsAutomatic(const MICOptions *o)
{
  return (PetscBool)(!MICNamesType(o) && !(MICGivenOptions(o) & ~(unsigned)MIC_OPTIONS_WALKS));
}
