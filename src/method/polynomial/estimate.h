/* A short estimate of the spectrum of a base's preconditioned operator */
#pragma once

#include "method/polynomial/base.h"

extern PetscLogEvent MIC_Spectrum;

/* The last estimate, and the first product that led to it. That product shows whether new values need another. */
typedef struct {
  MICSpectrum spectrum;
  PetscLayout layout;
  PetscBool   hermitian;
  float      *image;
} MICMemo;

PetscErrorCode MICEstimate(MICBase *, MICQuestion, MICMemo *, MICSpectrum *, MICFailure *);
PetscErrorCode MICMemoClear(MICMemo *);
