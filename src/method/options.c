#include "method/options.h"

const char *const PCMonteCarloTypes[]      = {"auto",       "uniform",          "pruned",         "random",
                                              "multilevel", "PCMonteCarloType", "PC_MONTECARLO_", NULL};
const char *const PCMonteCarloWeightings[] = {
    "auto", "neumann", "chebyshev", "gmres", "smoother", "PCMonteCarloWeights", "PC_MONTECARLO_WEIGHTS_", NULL};
const char *const PCMonteCarloPrecisions[] = {"single", "full", "PCMonteCarloPrecision", "PC_MONTECARLO_PRECISION_",
                                              NULL};
const char *const PCMonteCarloSums[]       = {"closed", "series", "PCMonteCarloSum", "PC_MONTECARLO_SUM_", NULL};
const char *const PCMonteCarloSamplings[]  = {"optimal", "uniform", "PCMonteCarloSampling", "PC_MONTECARLO_SAMPLING_",
                                              NULL};

const MCOptions MCDefaults = {.grids     = PETSC_DECIDE,
                              .levels    = PETSC_DECIDE,
                              .depth     = PETSC_DECIDE,
                              .fill      = PETSC_DECIDE,
                              .walks     = PETSC_DECIDE,
                              .threshold = PETSC_DECIDE,
                              .needs     = MC_NEEDS_FAIR_NORM};
