/* What a program may ask of the method */
#pragma once

#include <stdbool.h>
#include <petscmic.h>
#include "compat.h"

#define MIC_MOST_GRIDS        20
#define MIC_MOST_DEGREE       100000
#define MIC_MOST_GMRES_DEGREE 100 /* its set-up holds a vector for each */

/* What the Krylov method needs beyond a fixed operator */
typedef enum {
  MIC_NEEDS_NOTHING,
  MIC_NEEDS_FAIR_NORM, /* it stops on the norm of M r */
  MIC_NEEDS_DEFINITE   /* and takes any symmetric matrix, with M positive definite */
} MICNeeds;

/* A solver that watches can ask for more later. So what stands in for a method of one level may then be cheaper. */
typedef enum { MIC_NO_THRIFT, MIC_THRIFT_JACOBI, MIC_THRIFT_FACTOR } MICThrift;

typedef struct {
  PCMonteCarloType      type;
  PCMonteCarloBase      base;
  PCMonteCarloWeights   weights;
  PCMonteCarloPrecision precision;
  PCMonteCarloSum       sum;
  PCMonteCarloSampling  sampling;
  PetscInt              grids, degree, depth, fill, walks, seed; /* all but seed may be PETSC_DECIDE */
  PetscReal             threshold;                               /* likewise */
  int                   nesting;                                 /* in how many saddle points this is a block */
  MICThrift             thrift;
  MICNeeds              needs; /* of the last KSP; before any, those of PETSc's default */
} MICOptions;

extern const MICOptions  MICDefaults;
extern const char *const PCMonteCarloBases[];
extern const char *const PCMonteCarloWeightings[];
extern const char *const PCMonteCarloPrecisions[];
extern const char *const PCMonteCarloSums[];
extern const char *const PCMonteCarloSamplings[];

/* Groups of options, which only some types read */
enum {
  MIC_OPTIONS_DEGREE  = 1 << 0,
  MIC_OPTIONS_WEIGHTS = 1 << 1,
  MIC_OPTIONS_STOPS   = 1 << 2, /* threshold and depth */
  MIC_OPTIONS_SUM     = 1 << 3, /* and fill */
  MIC_OPTIONS_WALKS   = 1 << 4  /* and seed and sampling */
};

unsigned  MICGivenOptions(const MICOptions *); /* the groups that differ from their defaults */
PetscBool MICNamesType(const MICOptions *);    /* which type saddle does not: it only comes first in the list */
PetscBool MICIsAutomatic(const MICOptions *);  /* nothing that is given names a method */
