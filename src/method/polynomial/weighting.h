/* Which weights a polynomial gets, as a function of what is known. Where that is too little, it asks for more. */
#pragma once

#include "method/polynomial/weights.h"
#include "method/survey.h"

#define MIC_UNTRIED (-1)

typedef struct {
  MICQuestion  question; /* if it has steps, choose again with that estimate of the spectrum of K */
  PetscBool    onTrial;  /* choose again with the residual that these weights leave */
  MICWeighting weighting;
} MICWeightsChoice;

/* For a polynomial that is the whole preconditioner, and for one that smooths */
MICWeightsChoice MICChooseWeights(const MICSurvey *, const MICSpectrum *, const MICOptions *given,
                                  const MICOptions *chosen, PetscReal trialResidual);
MICWeightsChoice MICChooseSmoother(const MICSurvey *, const MICSpectrum *, PetscInt degree);
