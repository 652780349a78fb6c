/* A short estimate of a core's spectrum */
#pragma once

#include "method/core.h"
#include "method/options.h"

extern PetscLogEvent MIC_Spectrum;

typedef struct {
  PetscInt  steps;     /* 0 asks for nothing */
  PetscBool roots;     /* of the GMRES polynomial, as well as the bounds */
  PetscBool mayShrink; /* stop once that polynomial leaves a small residual */
} MCQuestion;

/* For a nonsymmetric core, least is a real part, and most has the imaginary added. */
typedef struct {
  MCQuestion asked;
  PetscInt   steps; /* 0 if there is no estimate */
  PetscReal  least, most;
  PetscReal  coupling; /* as the survey's, but of the core */
  PetscInt   roots;
  PetscReal  residual; /* that the GMRES polynomial leaves of the start vector */
  PetscReal  real[MC_MOST_GMRES_LEVELS + 1], imaginary[MC_MOST_GMRES_LEVELS + 1]; /* of the GMRES polynomial */
} MCSpectrum;

/* The last estimate, and the first product that led to it. That product shows whether new values need another. */
typedef struct {
  MCSpectrum  spectrum;
  PetscLayout layout;
  PetscBool   hermitian;
  float      *image;
} MCMemo;

PetscErrorCode MCEstimate(MCCore *, MCQuestion, MCMemo *, MCSpectrum *, MCFailure *);
PetscErrorCode MCMemoClear(MCMemo *);
