/* Packs a sweep as dense blocks of consecutive rows */
#pragma once

#include "kernels/factors/sweep.h"
#include "kernels/factors/triangle.h"

/* Appends the units of count rows, from row first on in the sweep's direction, and returns their cost. Their columns go
   to list, which needs room for the entries and one for each row. mark has an entry for each row, zero at first. */
double MICNodesPlan(const MICTriangle *, PetscInt first, PetscInt count, int32_t mark[], int32_t list[], MICSweep *);
void   MICNodesIndex(const int32_t list[], const MICSweep *, const MICSweepTask *);
/* slot has an entry for each row, and dense has MIC_LANES for each column of the widest unit */
void MICNodesFill(const MICTriangle *, const PetscScalar diagonal[], const MICSweep *, const MICSweepTask *,
                  int32_t slot[], PetscScalar dense[]);
