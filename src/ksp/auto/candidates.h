/* Building micauto's candidates, and what they are called */
#pragma once

#include "ksp/auto/data.h"

/* Builds the candidate in use, for the present values. If that fails, why is not empty. */
PetscErrorCode MICAutoBuild(KSP_MICAuto *, double solves, char why[], size_t size);
/* Of the one in use */
PC     MICAutoPC(const KSP_MICAuto *);
void   MICAutoName(const KSP_MICAuto *, char name[], size_t size);
double MICAutoApplicationWork(const KSP_MICAuto *);

/* The work of a set-up, and that of a solve as a share of Jacobi's */
typedef struct {
  double price, share;
} MICExpectation;

/* Of those before the exact factor */
MICAutoCandidate MICAutoFirstCandidate(const KSP_MICAuto *);
bool             MICAutoSuits(const KSP_MICAuto *, MICAutoCandidate); /* as one to move on to */
MICExpectation   MICAutoExpect(const KSP_MICAuto *, MICAutoCandidate kind);

extern PetscLogEvent MIC_Exact;
