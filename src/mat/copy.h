/* The upkeep of the packed copies of a sequential matrix */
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
