/* Type multilevel: its grids, from the finest down. All is collective. */
#pragma once

#include "method/grid.h"
#include "method/modes.h"

extern PetscLogEvent MIC_Sums;

/* M = sign out cycle(K) in */
typedef struct MCHierarchy {
  const struct MCHierarchy *transposeOf; /* whose transfers it borrows, or NULL */
  int                       grids;
  MCGrid                    grid[MC_MOST_GRIDS];
  MICSettings               settings;
  PetscBool                 hermitian;
  PetscReal                 sign;
  PetscScalar              *in, *out; /* either may be NULL, and they may be one array */
  PetscInt                  node;     /* rows of each, on the finest grid */
  int                       modes;
  PetscReal                 null;       /* as the system's */
  PetscReal                 slowest;    /* the least energy over mass, short of that, which a coarse grid inverts */
  PetscBool                 keptLumps;  /* on all grids */
  PetscBool                 indefinite; /* a coarse diagonal had the wrong sign, which ended the grids */
} MCHierarchy;

/* Takes a hierarchy that is zero or was set before. It overwrites the
 * modes. */
PetscErrorCode MCHierarchySet(MCHierarchy *, const MCSystem *, MCModes *, const MCOptions *, MCFailure *);
PetscErrorCode MCHierarchySetTranspose(MCHierarchy *, const MCHierarchy *general);
PetscErrorCode MCHierarchyDestroy(MCHierarchy *);
