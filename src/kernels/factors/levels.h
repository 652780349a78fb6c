/* Packs both sweeps of a solve with independent rows abreast */
#pragma once

#include "kernels/factors/sweep.h"
#include "kernels/factors/triangle.h"

typedef struct {
  int32_t *row, *place; /* at each place, and of each row */
  PetscInt widest;      /* window */
} MICLevels;

/* Orders the rows, and lists the units of the two sweeps. Returns their cost, or HUGE_VAL when memory runs out. */
double MICLevelsPlan(const MICTriangles *, MICLevels *, MICSweep[2]);
/* Stores the pattern too, for as long as the levels have their places */
void MICLevelsFill(const MICTriangle *, const PetscScalar diagonal[], const MICLevels *, const MICSweep *,
                   const MICSweepTask *);
