/* -petscmic_summary: where the solvers' time went, as the first rank has seen it. Nothing here is collective. */
#pragma once

#include <stdbool.h>
#include <petscksp.h>

PetscErrorCode MICSummaryStart(void);
PetscErrorCode MICSummaryPrint(void); /* and ends it */
bool           MICSummaryIsOn(void);

double MICSummaryClock(void);           /* seconds, or 0 if it is off */
void   MICSummarySpend(double seconds); /* in a solver that lies in no other */

typedef struct {
  const char *objection; /* to a stand-in, or NULL */
  char        ran[192];  /* if there is none */
  bool        inner;
  PetscInt    iterations;
  double      seconds;
} MICSolveReport;

PetscErrorCode MICSummaryAdd(KSP, const MICSolveReport *);
