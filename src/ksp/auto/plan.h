/* Rent or buy: whether another candidate, with its set-up, would cost less than the work that lies ahead */
#pragma once

#include "ksp/auto/data.h"

typedef enum {
  MIC_MAY_STAY,
  MIC_OUT_OF_ITERATIONS, /* so any exact factorisation is better than staying */
  MIC_MUST_LEAVE
} MICUrgency;

typedef struct {
  MICAutoCandidate candidate;   /* MIC_NO_CANDIDATE to stay, or if nothing is left; the one in use, to build it anew */
  double           cost, ahead; /* the work that it promises, and that of staying */
} MICMove;

/* The pace is that of the candidate in use, and the gain what this solve still needs */
PetscErrorCode MICAutoPlan(KSP_MICAuto *, double pace, double gain, MICUrgency, MICMove *);
double         MICAutoLaterSolves(const KSP_MICAuto *); /* that are to be expected after this one */
bool           MICAutoMayChange(const KSP_MICAuto *);
bool           MICAutoLacksFactor(const KSP_MICAuto *); /* it may take an exact one, but none is to be had */
void           MICAutoExplainLack(const KSP_MICAuto *, char text[], size_t size);
/* Of the one in use, on the values that it was built for */
double MICAutoFreshWork(const KSP_MICAuto *, double gain);
double MICAutoRefreshPrice(const KSP_MICAuto *);
