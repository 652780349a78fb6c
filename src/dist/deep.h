/* A halo that is exchanged once for several steps of a recurrence. All that returns an error code is collective. */
#pragma once

#include "dist/rows.h"
#include "kernels/base/update.h"
#include "kernels/packed/pack.h"

#define MIC_MOST_HALO_DEPTH 32

typedef struct MICDeepHalo_ *MICDeepHalo;

/* For runs of about so many steps with a square matrix, packed as the source says. NULL where the depth is 1. */
PetscErrorCode MICDeepHaloCreate(const MICRows *, const MICSource *how, PetscInt steps, MICDeepHalo *);
PetscErrorCode MICDeepHaloDestroy(MICDeepHalo *);
/* Around the own columns' part of step k of a run, for each k in turn. The second gives the first ring of its x. */
PetscErrorCode MICDeepHaloBegin(MICDeepHalo, PetscInt steps, const MICUpdate[], PetscInt k);
PetscErrorCode MICDeepHaloEnd(MICDeepHalo, PetscInt steps, const MICUpdate[], PetscInt k,
                              const PetscScalar *ghostValue[]);

void MICDeepHaloMark(MICDeepHalo, bool boundary[]); /* the own rows that those two read */
int  MICDeepHaloDepth(MICDeepHalo);                 /* this and the next take NULL too */
void MICDeepHaloAddInfo(MICDeepHalo, MatMICCSRInfo *);
