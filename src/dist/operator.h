/* A packed snapshot of a matrix of any shape, with its own halo. All that returns an error code is collective. */
#pragma once

#include "dist/offload/placement.h"
#include "dist/rows.h"
#include "kernels/base/update.h"
#include "kernels/packed/pack.h"

extern PetscLogEvent MIC_Pack;

typedef struct MICOperator_ *MICOperator;

/* Creates the operator if it is NULL, and else reuses what the pattern allows. Of how, it reads the settings, hollow
   and the scales, which are for the local rows and columns and are not kept. */
PetscErrorCode MICOperatorSet(const MICRows *, const MICSource *how, MICOperator *);
/* The same for a square matrix that will take runs of about so many steps. It may get a wavefront and a deep halo. */
PetscErrorCode MICOperatorSetForSteps(const MICRows *, const MICSource *how, PetscInt steps, MICOperator *);
PetscErrorCode MICOperatorTranspose(MICOperator, MICOperator *);
/* For the placement's round, its updates run on the device whenever their vectors are there. It may be NULL. */
PetscErrorCode MICOperatorPlace(MICOperator, MICPlacement *);
PetscErrorCode MICOperatorDestroy(MICOperator *);
/* Independent updates. One that asks for dot products must come alone; they are summed over the ranks. */
PetscErrorCode MICOperatorApply(MICOperator, int count, const MICUpdate[]);
/* Updates in turn, with no dot products. Each may read the results before it, and overwrite that of the last but one.
   Only the last may have a scale or an addend. Their vectors are not NULL, even on a rank with no rows. */
PetscErrorCode MICOperatorApplySteps(MICOperator, PetscInt steps, const MICUpdate[]);
void           MICOperatorAddInfo(MICOperator, MatMICCSRInfo *);
int            MICOperatorDepth(MICOperator); /* the steps of this rank's wavefront, or 0 if it has none */
int            MICOperatorHaloDepth(MICOperator);
PetscErrorCode MICOperatorViewHalo(MICOperator, PetscViewer); /* if it is deep, or was asked to be */
