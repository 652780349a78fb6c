/* What a program may ask of the method */
#pragma once

#include <petscmic.h>

#define MC_MOST_GRIDS        20
#define MC_MOST_LEVELS       100000
#define MC_MOST_GMRES_LEVELS 100 /* its set-up holds a vector for each */

/* What the Krylov method needs beyond a fixed operator */
typedef enum {
  MC_NEEDS_NOTHING,
  MC_NEEDS_FAIR_NORM, /* it stops on the norm of M r */
  MC_NEEDS_DEFINITE   /* and takes any symmetric matrix, with M positive definite */
} MCNeeds;

typedef struct {
  PCMonteCarloType      type;
  PCMonteCarloWeights   weights;
  PCMonteCarloPrecision precision;
  PCMonteCarloSum       sum;
  PCMonteCarloSampling  sampling;
  PetscInt              grids, levels, depth, fill, walks, seed; /* all but seed may be PETSC_DECIDE */
  PetscReal             threshold;                               /* likewise */
  MCNeeds               needs; /* of the last KSP; before any, those of PETSc's default */
} MCOptions;

extern const MCOptions   MCDefaults;
extern const char *const PCMonteCarloTypes[];
extern const char *const PCMonteCarloWeightings[];
extern const char *const PCMonteCarloPrecisions[];
extern const char *const PCMonteCarloSums[];
extern const char *const PCMonteCarloSamplings[];
