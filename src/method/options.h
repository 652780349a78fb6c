/* What a program may ask of the method */
#pragma once

#include <petscmic.h>

#define MC_MOST_GRIDS        20
#define MC_MOST_LEVELS       100000
#define MC_MOST_GMRES_LEVELS 100 /* its set-up holds a vector for each */

typedef struct {
  PCMonteCarloType      type;
  PCMonteCarloWeights   weights;
  PCMonteCarloPrecision precision;
  PCMonteCarloSum       sum;
  PCMonteCarloSampling  sampling;
  PetscInt              grids, levels, depth, fill, walks, seed; /* all but seed may be PETSC_DECIDE */
  PetscReal             threshold;                               /* likewise */
} MCOptions;

extern const MCOptions   MCDefaults;
extern const char *const PCMonteCarloTypes[];
extern const char *const PCMonteCarloWeightings[];
extern const char *const PCMonteCarloPrecisions[];
extern const char *const PCMonteCarloSums[];
extern const char *const PCMonteCarloSamplings[];
