/* Type multilevel: its grids, from the finest down. All is collective. */
#pragma once

#include "method/grid.h"
#include "method/modes.h"

extern PetscLogEvent MIC_Sums;

/* What the lumps were made for */
typedef struct {
  uint64_t pattern;
  PetscInt size; /* of the modes */
  int      count;
  float   *image; /* (K - I) x for a hashed x, which tells the strong directions */
} MCOrigin;

/* M = sign out cycle(K) in */
typedef struct MCHierarchy {
  const struct MCHierarchy *transposeOf; /* whose transfers it borrows, or NULL */
  int                       grids;
  MCGrid                    grid[MC_MOST_GRIDS];
  MICSettings               settings;
  PetscBool                 hermitian;
  PetscReal                 sign;
  PetscScalar              *in, *out; /* either may be NULL, and they may be one array */
  MCOrigin                  origin;
  PetscBool                 keptLumps;
  PetscBool                 indefinite; /* a coarse diagonal had the wrong sign, which ended the grids */
} MCHierarchy;

/* Takes a hierarchy that is zero or was set before. It overwrites the
 * modes. */
PetscErrorCode MCHierarchySet(MCHierarchy *, const MCSystem *, MCModes *, const MCOptions *, MCFailure *);
PetscErrorCode MCHierarchySetTranspose(MCHierarchy *, const MCHierarchy *general);
PetscErrorCode MCHierarchyDestroy(MCHierarchy *);
