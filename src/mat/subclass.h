/* How a matrix becomes ours, and plain AIJ again */
#pragma once

#include "mat/aij.h"
#include "mat/data.h"

/* What the type puts in place of AIJ's. It is handed down when the type is registered. */
typedef struct {
  void (*override)(struct _MatOps *, PetscBool parallel);
  PetscErrorCode (*compose)(Mat, PetscBool add);
} MICHooks;
void MatMICCSRSetHooks(MICHooks);

/* For code that compares the whole name of a type. Between the two calls the matrix, of any type, and all that become
   ours go by AIJ's name. They keep their operations and their copies. */
PetscErrorCode MatMICCSRDisguise(Mat, PetscBool *renamed);
PetscErrorCode MatMICCSRReveal(Mat, PetscBool renamed);
PetscErrorCode MatMICCSRUseAIJName(Mat); /* the same for good, and for its blocks */

/* Whether a program, or PETSc for a submatrix, has replaced an operation of AIJ's that we would, other than assembly */
PetscBool MatMICCSRWouldOverride(Mat);

PetscErrorCode MatMICCSRAdopt(Mat, const MICMatOptions *); /* makes AIJ ours in place; NULL leaves the options alone */
PetscErrorCode MatMICCSRInherit(Mat from, Mat to);         /* if from is ours, makes to ours with the same options */
PetscErrorCode MatMICCSRDisown(Mat);                       /* makes it plain AIJ again, in place */
PetscErrorCode MatMICCSRGetData(Mat, Mat_MICCSR **);
PetscErrorCode MatMICCSRGetBlocks(Mat, Mat blocks[2]);
PetscErrorCode MatMICCSRGetOptions(Mat ofAnyType, MICMatOptions *);
PetscErrorCode MatMICCSRGetSettings(Mat ofAnyType, MICSettings *);
void           MatMICCSRInvalidate(Mat);
