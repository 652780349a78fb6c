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

enum {
  MIC_FACTORS_ALWAYS    = 1 << 0, /* even where scalar loops would do as well */
  MIC_FACTORS_HERMITIAN = 1 << 1  /* the solve must stay so, which rules out single precision for nodes */
};

/* NULL if scalar loops would do as well, or when memory runs out */
MICFactors *MICFactorsCreate(const MICTriangles *, const MICSettings *, unsigned demands);
bool        MICFactorsFill(MICFactors *, const MICTriangles *); /* with new values on the same pattern */
void        MICFactorsSolve(MICFactors *, const PetscScalar b[], PetscScalar x[]);
/* Only the forward sweep, or the backward one, of factors in the natural order. x may be b. */
void   MICFactorsSolveHalf(MICFactors *, bool backward, const PetscScalar b[], PetscScalar x[]);
double MICFactorsBytes(const MICFactors *);
void   MICFactorsDestroy(MICFactors *);
