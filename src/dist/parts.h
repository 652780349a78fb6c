/* Cuts a rank's rows into parts that depend on their number alone, so that sums keep their order on any team */
#pragma once

#include "kernels/base/settings.h"

#define MIC_PARTS 64   /* at most */
#define MIC_CHUNK 1024 /* divides the start of each */

typedef void MICPartJob(const void *context, int part, PetscInt first, PetscInt end);

/* Runs the job, which takes so many cycles for a row, on each part; and returns their number */
int MICRunParts(const MICSettings *, PetscInt rows, double cycles, MICPartJob *, const void *context);
/* The sums of the parts' rows of a table, which has width entries in each */
void     MICSumParts(int parts, size_t width, const PetscScalar table[], PetscScalar sum[]);
PetscInt MICCountParts(int parts, const PetscInt count[]); /* the same of one count for each */
