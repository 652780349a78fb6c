/* What micauto has tried, for its view. Nothing here is collective but the view. */
#pragma once

#include <petscviewer.h>

#define MIC_MOST_EPISODES 12

/* One preconditioner under one method, for as long as they were in use */
typedef struct {
  char        name[64];
  const char *method;
  PetscInt64  iterations, setUps;
  double      products;
  char        left[160]; /* why; empty while it is in use */
} MICEpisode;

/* It starts as zeros */
typedef struct {
  MICEpisode episode[MIC_MOST_EPISODES]; /* the latest */
  PetscInt64 episodes, episodesBefore;   /* now, and before the last solve */
  PetscInt64 solves, projections;
  PetscInt64 setUps;      /* that no episode has yet been charged with, */
  double     told;        /* and all the work that they have */
  char       ending[320]; /* the cause of the last solve's divergence, or empty */
} MICStory;

/* Goes on with the last episode, if that has these names and was not left */
void           MICStoryBegin(MICStory *, const char name[], const char method[]);
void           MICStoryCharge(MICStory *, PetscInt iterations, double allWork, double product);
void           MICStoryLeave(MICStory *, const char why[]);
PetscErrorCode MICStoryView(const MICStory *, PetscViewer);
