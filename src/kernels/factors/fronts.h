/* Packs both sweeps of a solve with independent rows abreast */
#pragma once

#include "kernels/factors/sweep.h"
#include "kernels/factors/triangle.h"

typedef struct {
  int32_t *row, *place; /* at each place, and of each row */
  PetscInt widest;      /* window */
} MICFronts;

/* Orders the rows, and lists the units of the two sweeps. Returns their cost, or HUGE_VAL when memory runs out. */
double MICFrontsPlan(const MICTriangles *, MICFronts *, MICSweep[2]);
/* Stores the pattern too, for as long as the fronts have their places */
void MICFrontsFill(const MICTriangle *, const PetscScalar diagonal[], const MICFronts *, const MICSweep *,
                   const MICTask *);
