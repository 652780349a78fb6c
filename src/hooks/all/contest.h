/* Whether the program's iterative solver or its stand-in gets the next solve of a sequence. Both are judged by counted
   work, in products with the matrix. Nothing here is collective, and all ranks decide alike. */
#pragma once

#include <stdbool.h>
#include <petscksp.h>
#include "ksp/work.h"

/* It starts as zeros */
typedef struct {
  bool   ownLeads;
  double ours, own; /* their work for a solve of late, or 0 */
  double since;     /* all of the leader's since the last audition or change, */
  double oursThen;  /* and ours for a solve at that time */
  int    failures;  /* of the program's solver, to take the lead or to keep it */
} MICContest;

typedef struct {
  double setUp, iteration;
} MICOwnPrice;

MICOwnPrice MICPriceOfOwn(KSP, MICSize);

/* The iterations in which the program's solver would match ours, if it is to try now; and else 0. Ours is plain if it
   has neither grids nor an exact factor. */
PetscInt MICContestAudition(const MICContest *, MICOwnPrice, bool plain);
void     MICContestNoteOurs(MICContest *, double work);
void     MICContestNoteOwn(MICContest *, double work, bool converged);
