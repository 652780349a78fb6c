/* What is kept beside each preconditioner of the program's own. It outlives a change of type. */
#pragma once

#include <petsc/private/pcimpl.h>
#include "dist/attach.h"
#include "hooks/all/contest.h"
#include "hooks/all/rules.h"

#define MIC_OWN_PC  "petscmic_own_pc"
#define MIC_QUERIES 6

/* A composed function by which a program asks for a part of the PC */
typedef struct {
  const char *name;
  void (*ours)(void), (*own)(void);
} MICQuery;

typedef struct {
  struct _PCOps base; /* the operations that are wrapped at all times */
  MICTerms      terms;
  MICRole       role;
  const char   *objection;  /* to a stand-in, from its last set-up on; NULL while one does its work */
  char          cause[400]; /* which the objection may point to */
  bool          reached;    /* the program has asked for its parts, on this rank */

  bool          waits;                /* its set-ups may be deferred */
  bool          deferred, blocksOwed; /* it counts as set up, and is not; likewise its blocks */
  bool          built, newPattern; /* it has really been set up once; and the pattern has changed since the last time */
  char         *options;           /* as they were then, for a program may delete them */
  struct _PCOps awake;             /* its operations before they were deferred */
  MICQuery      query[MIC_QUERIES];
  int           queries;
  PetscMPIInt   tag; /* by which its ranks meet for one */

  KSP              standIn;
  MICContest       contest;
  bool             newValues; /* since the last solve */
  bool             ownRan;    /* and ended it, though a stand-in may run */
  Mat              snapshot;  /* what a factorisation would have factored */
  PetscObjectId    id;        /* of the matrix that it is a copy of, */
  PetscObjectState pattern;   /* as it was */

  PetscErrorCode (*setCoordinates)(PC, PetscInt, PetscInt, PetscReal *);
  PetscInt   dimension, points;
  PetscReal *xyz;

  double   seconds;    /* of set-ups, */
  PetscInt iterations; /* and of the stand-in, that the summary has not had yet */
} MICOwnPC;

static inline MICOwnPC *MICOwnPCOf(PC pc)
{
  return MICAttached((PetscObject)pc, MIC_OWN_PC);
}

/* Runs an operation of the PC as a solver's, for those inside it and for the summary */
PetscErrorCode MICRunWatched(PC, PetscErrorCode (*)(PC));
PetscErrorCode MICHookQueries(PC, bool hooked);

PetscErrorCode MICGetStandIn(PC, Mat A, Mat P, KSP *);
void           MICNoteFailure(PC, const char cause[]); /* of the stand-in, as an objection that outlives it */
