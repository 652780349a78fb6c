/* A packed snapshot of a matrix of any shape, with its own halo. All but the last two are collective. */
#pragma once

#include "dist/rows.h"
#include "kernels/base/update.h"
#include "kernels/packed/pack.h"

extern PetscLogEvent MIC_Pack;

typedef struct MICOperator_ *MICOperator;

/* Creates the operator if it is NULL, and else reuses what the pattern allows. Of how, it reads the settings, hollow
   and the scales, which are for the local rows and columns and are not kept. */
PetscErrorCode MICOperatorSet(const MICRows *, const MICSource *how, MICOperator *);
PetscErrorCode MICOperatorTranspose(MICOperator, MICOperator *);
PetscErrorCode MICOperatorDestroy(MICOperator *);
/* Independent updates. One that asks for dot products must come alone; they are summed over the ranks. */
PetscErrorCode MICOperatorApply(MICOperator, int count, const MICUpdate[]);
/* Prepares a wavefront for the next, from the square matrix that the operator was just set to */
PetscErrorCode MICOperatorPlanSteps(MICOperator, const MICRows *);
/* Updates in turn, with no dot products. Each may read the results before it, and overwrite that of the last but one.
 */
PetscErrorCode MICOperatorApplySteps(MICOperator, PetscInt steps, const MICUpdate[]);
void           MICOperatorAddInfo(MICOperator, MatMICCSRInfo *);
int            MICOperatorDepth(MICOperator); /* the steps of this rank's wavefront, or 0 if it has none */
