/* Shares a sweep among threads, which wait only for the tasks that they read. The first two allocate. */
#pragma once

#include "kernels/factors/sweep.h"
#include "kernels/factors/triangle.h"

bool MICSweepCut(const MICTriangle *, MICSweep *);
bool MICSweepSchedule(PetscInt rows, int threads, MICSweep *); /* once it has its indices */
void MICSweepRun(MICSweep *, MICSweepKernel *, const PetscScalar b[], PetscScalar t[], PetscScalar x[]);
