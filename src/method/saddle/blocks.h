/* The four blocks of a saddle point, [A B^T; C E], and what is made of them. All is collective. */
#pragma once

#include "method/saddle/fields.h"

/* A rank's rows of a block. The remote part has global columns, and on one rank no arrays. */
typedef struct {
  MICSparse local, remote;
} MICBlock;

/* By the roles of their rows and columns. Fixed rows and columns are in none. */
typedef struct {
  PetscLayout layout[2];
  MICBlock    block[2][2];
} MICBlocks;

PetscErrorCode MICBlocksCreate(const MICSystem *, const MICRole[], MICBlocks *);
PetscErrorCode MICBlocksDestroy(MICBlocks *);

/* Makes an AIJ matrix, which takes over the arrays */
PetscErrorCode MICBlockToMat(PetscLayout rows, PetscLayout cols, MICBlock *, Mat *);
PetscErrorCode MICBlockMultiply(Mat, Mat, const MICSettings *, MICBlock *);
PetscErrorCode MICBlockAdd(const MICBlock *A, PetscScalar alpha, const MICBlock *B, MICBlock *); /* A + alpha B */
PetscErrorCode MICBlockDiagonal(const MICBlock *, MICBlock *);
void           MICBlockFree(MICBlock *);
