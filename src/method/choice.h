/* The automatic choices, as functions of what is known. Where that is too little, they ask for more. */
#pragma once

#include "method/weights.h"

typedef struct {
  MCQuestion  question; /* if it has steps, choose again with that estimate of the scaled matrix's spectrum */
  MCOptions   options;  /* with every choice made, but for the weights */
  const char *reason;   /* for the type, if that was left open */
  PetscReal   coupling; /* the best measure of it */
  PetscReal   rival;    /* the residual of type uniform, if that was estimated before pruned was chosen */
} MCChoice;

typedef struct {
  MCQuestion  question; /* likewise, of the core that the choice has led to */
  PetscBool   onTrial;  /* choose again with the residual that these weights leave */
  MCWeighting weighting;
} MCWeightsChoice;

#define MC_UNTRIED (-1)

MCChoice        MCChoose(const MCSurvey *, const MCSpectrum *, const MCOptions *given);
MCWeightsChoice MCChooseWeights(const MCSurvey *, const MCSpectrum *, const MCOptions *given, const MCOptions *chosen,
                                PetscReal trialResidual);
MCWeightsChoice MCChooseSmoother(const MCSurvey *, const MCSpectrum *, const MCOptions *given, PetscBool finest);
PetscBool       MCIsAutomatic(const MCOptions *given); /* nothing that is given names a method */
PetscBool       MCNeedsExpansion(const MCSurvey *, const MCOptions *given);
PetscBool       MCMayUseGrids(const MCSurvey *, const MCOptions *given);
PetscBool       MCIgnoresOptions(const MCOptions *given, PCMonteCarloType);
