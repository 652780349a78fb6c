/* The data that MATMICCSR adds to AIJ, and how a matrix gains and loses them */
#pragma once

#include "dist/exchange.h"
#include "kernels/sweeps/multicolor.h"
#include "mat/aij.h"
#include "mat/options.h"

/* A packed copy, and the matrix as it was when the copy was made */
typedef struct {
  MICPacked       *packed; /* NULL if AIJ's own kernel serves */
  PetscBool        valid;
  PetscObjectId    id;
  PetscObjectState state, nonzeroState;
  MICSparse        csr;
} MICCopy;

/* Lives in spptr, where NULL is always legal. A parallel matrix keeps only options here; its blocks have the copies. */
typedef struct {
  MICOptions       options;
  MICCopy          copy[2]; /* of A, and of its transpose */
  MICColors       *colors;
  MICGhosts        ghosts; /* these two are made at the first fused product */
  Vec              between;
  PetscBool        negate;    /* products are subtracted, for a residual */
  PetscObjectState stateSeen; /* parallel: the state at which the blocks were last told of a change */
  PetscInt64       analyses, refreshes, products;
} Mat_MICCSR;

/* What the type puts in place of AIJ's. It is handed down when the type is registered. */
typedef struct {
  void (*override)(struct _MatOps *, PetscBool parallel);
  PetscErrorCode (*compose)(Mat, PetscBool add);
} MICHooks;
void MatMICCSRSetHooks(MICHooks);

/* A matrix that is plain AIJ for a while, and keeps its options */
typedef struct {
  Mat        A; /* NULL if it was not ours */
  MICOptions options;
} MICLoan;

PetscErrorCode MatMICCSRLend(Mat ofAnyType, MICLoan *);
PetscErrorCode MatMICCSRReclaim(const MICLoan *);

PetscErrorCode MatMICCSRAdopt(Mat, const MICOptions *); /* makes AIJ ours in place; NULL leaves the options alone */
PetscErrorCode MatMICCSRInherit(Mat from, Mat to);      /* if from is ours, makes to ours with the same options */
PetscErrorCode MatMICCSRDisown(Mat);                    /* makes it plain AIJ again, in place */
PetscErrorCode MatMICCSRGetData(Mat, Mat_MICCSR **);
PetscErrorCode MatMICCSRGetBlocks(Mat, Mat blocks[2]);
PetscErrorCode MatMICCSRGetOptions(Mat ofAnyType, MICOptions *);
PetscErrorCode MatMICCSRGetSettings(Mat ofAnyType, MICSettings *);
void           MatMICCSRInvalidate(Mat);
