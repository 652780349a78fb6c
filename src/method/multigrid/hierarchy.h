/* The grids of multigrid, from the finest down. All is collective. */
#pragma once

#include "method/multigrid/grid.h"

extern PetscLogEvent MIC_Sums;

/* M = sign out cycle(K) in */
typedef struct {
  int                grids;
  MICGrid            grid[MIC_MOST_GRIDS];
  const MICBaseOps  *base; /* of the finest smoother; the others stand on the diagonal */
  MICSettings        settings;
  PetscBool          hermitian;
  PetscReal          sign;
  PetscScalar       *scale;    /* the finest system's */
  const PetscScalar *in, *out; /* each is that scale or NULL */
  PetscInt           node;     /* rows of each, on the finest grid */
  int                modes;
  PetscReal          null;           /* as the system's */
  PetscReal          slowest;        /* the least energy over mass, short of that, which a coarse grid inverts */
  PetscBool          keptAggregates; /* on all grids */
  PetscBool          indefinite;     /* a coarse diagonal had the wrong sign, which ended the grids */
  int                placedGrids;    /* the finest, which are on a device */
  MICStamp           placed;
} MICHierarchy;

/* Takes a hierarchy that is zero or was set before. It overwrites the modes. Once the finest grid is set it destroys
   the spent system, unless that is NULL; it may be the one given. */
PetscErrorCode MICHierarchySet(MICHierarchy *, const MICSystem *, MICSystem *spent, MICModes *, const MICBaseOps *,
                               const MICOptions *, MICFailure *);
PetscErrorCode MICHierarchySetTranspose(MICHierarchy *, const MICHierarchy *of); /* which must outlive it */
PetscErrorCode MICHierarchyPlace(MICHierarchy *, MICPlacement *);
PetscErrorCode MICHierarchyDestroy(MICHierarchy *);
