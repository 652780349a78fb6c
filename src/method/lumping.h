/* Which states of a grid make one state of the next */
#pragma once

#include "dist/lumps.h"
#include "method/modes.h"

extern PetscLogEvent MIC_Lump;

/* Collective */
PetscErrorCode MCLump(const MCSystem *, const MCModes *, MICLumps *);
