/* The upkeep of the packed copies of a sequential matrix, or of a block */
#pragma once

#include "kernels/packed/fused.h"
#include "mat/subclass.h"

/* The current copy of the matrix or of its transpose. The rows format has no transpose, and gives NULL. */
PetscErrorCode MatMICCSRPack(Mat, PetscBool transpose, MICPacked **);
/* Runs the copy that MatMICCSRPack() has just returned */
PetscErrorCode MatMICCSRApply(Mat, PetscBool transpose, int count, const MICUpdate[]);
/* The same for MICPackedApplyAfter(), with the update's dot products */
PetscErrorCode MatMICCSRApplyAfter(Mat, const MICUpdate *before, const MICUpdate *);
/* Packs the matrix, though not its transpose, and runs MICPackedApplyPair() */
PetscErrorCode MatMICCSRApplyPair(Mat, const MICPair *);

/* Hints for a matrix of any type that has not been multiplied yet. A multigrid solve takes too few products with it to
   repay a new order. One with an incomplete factor may end before it has repaid any packing. */
PetscErrorCode MatMICCSRExpectMultigrid(Mat);
PetscErrorCode MatMICCSRExpectFactor(Mat);
