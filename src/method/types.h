/* The table of methods, with a row for each value of -pc_montecarlo_type */
#pragma once

#include "method/method.h"

#define MIC_MOST_TYPES 16

typedef struct {
  const char              *option; /* its value of -pc_montecarlo_type */
  const char              *name;   /* as the field knows it */
  const MICMethod         *method;
  const struct MICBaseOps *base;  /* if the method stands on one, and none is given */
  unsigned                 reads; /* the groups of options that it has a use for */
} MICType;

int            MICTypeCount(void);
const MICType *MICTypeGet(PCMonteCarloType);
PetscErrorCode MICTypeRegister(const MICType *); /* adds a row */

const struct MICBaseOps *MICBaseFor(const MICOptions *);
const char              *MICCandidateName(const MICCandidate *);
