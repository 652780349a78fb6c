/* What a few products tell of the spectrum of a preconditioned operator */
#pragma once

#include "method/options.h"

typedef struct {
  PetscInt  steps;     /* 0 asks for nothing */
  PetscBool roots;     /* of the GMRES polynomial, as well as the bounds */
  PetscBool mayShrink; /* stop once that polynomial leaves a small residual */
} MICQuestion;

/* For a nonsymmetric operator, least is a real part, and most has the imaginary added. */
typedef struct {
  MICQuestion asked;
  PetscInt    steps; /* 0 if there is no estimate */
  PetscReal   least, most;
  PetscReal   coupling; /* as the survey's, but of this operator */
  PetscInt    roots;
  PetscReal   residual; /* that the GMRES polynomial leaves of the start vector */
  PetscReal   real[MIC_MOST_GMRES_DEGREE + 1], imaginary[MIC_MOST_GMRES_DEGREE + 1]; /* its roots */
} MICSpectrum;

/* Asks for the GMRES polynomial of this degree, or of a lower one that is enough if the program gave none */
MICQuestion MICAskForRoots(PetscInt degree, const MICOptions *given);

/* Both are false without an estimate. An easy operator needs a few dozen products. */
PetscBool MICSpectrumIsEasy(const MICSpectrum *);
PetscBool MICSpectrumIsIndefinite(const MICSpectrum *);
