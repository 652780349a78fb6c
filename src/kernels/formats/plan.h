/* The table of formats, and the cost model that chooses among them */
#pragma once

#include "kernels/formats/packed.h"

extern const MICFormat *const MICFormats[]; /* all but rows, which is read in place */

void   MICTileGetRows(const MICPacked *, const MICTile *, MICTileRows *);
void   MICTilePlan(const MICPacked *, MICTileRows *, MICTile *, MICDraft *);
double MICTileCost(const MICPacked *, const MICTile *); /* of a product, in cycles */
double MICPlanBytes(const MICPlan *, bool narrow);
