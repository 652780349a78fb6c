/* The life of a packed pair of triangular factors */
#pragma once

#include "kernels/base/settings.h"
#include "kernels/factors/levels.h"

typedef struct {
  PetscInt        rows;
  MICSweep        sweep[2]; /* forward, and backward */
  MICLevels       levels;
  MICSweepKernel *kernel;
  int             threads; /* that pack */
  PetscScalar    *work;    /* NULL if x itself serves */
} MICFactors;

/* NULL if scalar loops would do as well, or when memory runs out */
MICFactors *MICFactorsCreate(const MICTriangles *, const MICSettings *);
bool        MICFactorsFill(MICFactors *, const MICTriangles *); /* with new values on the same pattern */
void        MICFactorsSolve(MICFactors *, const PetscScalar b[], PetscScalar x[]);
double      MICFactorsBytes(const MICFactors *);
void        MICFactorsDestroy(MICFactors *);
