/* Which states of a grid make one state of the next */
#pragma once

#include "dist/lumps.h"
#include "method/drift.h"
#include "method/modes.h"

extern PetscLogEvent MIC_Lump;

/* What lumps were made for. It starts as zeros. */
typedef struct {
  PetscBool boxes;
  PetscInt  size; /* of the modes */
  int       count;
  MCImprint imprint; /* of which boxes need only the pattern */
} MCOrigin;

/* Keeps the lumps if there are any, and a new search would find no better ones. Where new ones have already summed most
   of the coarse matrix, it gives that too, and else leaves it zero. Collective. */
PetscErrorCode MCLump(const MCSystem *, const MCModes *, MCOrigin *, MICLumps *, PetscBool *kept, MICRows *coarse);
