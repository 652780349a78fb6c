/* Which states of a grid make one state of the next */
#pragma once

#include "dist/lumps.h"
#include "method/modes.h"

extern PetscLogEvent MIC_Lump;

/* Where the passes have already summed most of the coarse matrix, it gives that too, and else leaves it zero.
 * Collective. */
PetscErrorCode MCLump(const MCSystem *, const MCModes *, MICLumps *, MICRows *coarse);
