/* Which methods to try, as a function of what is known. It reads no clock and no tile, so all ranks choose alike. */
#pragma once

#include "method/spectrum.h"
#include "method/survey.h"

#define MIC_MOST_CANDIDATES 7

typedef struct {
  MICOptions         options;     /* with every choice made, but for the weights */
  char               reason[128]; /* empty if the program has named the type */
  const MICSpectrum *spectrum;    /* an estimate for D^-1 A that it may use, or NULL */
  PetscReal          rival;       /* the residual that the next candidate's polynomial is known to leave, or 0 */
  PetscBool          onTrial;     /* its base must prove good as it is */
  PetscBool          jacobi;      /* the last resort, which takes any matrix and any solver */
} MICCandidate;

typedef struct {
  int          count;
  MICCandidate candidate[MIC_MOST_CANDIDATES]; /* the best first */
  MICQuestion  question;                       /* if it has steps, the list goes on once D^-1 A has had that estimate */
  PetscReal    coupling;                       /* the best measure of it */
} MICChoice;

MICChoice MICChoose(const MICSurvey *, const MICSpectrum *, const MICOptions *given);

/* Why a solver with these needs can trust nothing but Jacobi on this matrix, or NULL */
const char *MICDistrustMatrix(const MICSurvey *, MICNeeds);

/* Why the first candidate is the method for saddle points, or NULL if it is not */
const char *MICSuspectSaddle(const MICSurvey *, const MICOptions *given);
PetscBool   MICHasFlow(const MICSurvey *); /* along which a factor is best ordered */

PetscBool
MICKnowsSlowModes(const MICSurvey *); /* the constants, or those that are given, so that grids can carry them */

/* Which parts of the survey the choice will read */
PetscBool MICNeedsMirrors(const MICSurvey *);
PetscBool MICNeedsExpansion(const MICSurvey *, const MICOptions *given);
PetscBool MICMayUseGrids(const MICSurvey *, const MICOptions *given);
