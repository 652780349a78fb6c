/* The data that MATMICCSR adds to AIJ */
#pragma once

#include "dist/exchange.h"
#include "dist/operator.h"
#include "kernels/sweeps/multicolor.h"
#include "mat/options.h"

/* A packed copy, and the matrix as it was when the copy was made */
typedef struct {
  MICPacked       *packed; /* NULL if AIJ's own kernel serves */
  PetscBool        valid;
  PetscObjectId    id;
  PetscObjectState state, nonzeroState;
  MICSparse        csr;
} MICCopy;

/* The whole matrix on a device, and its blocks' copies as they were when it went there */
typedef struct {
  MatMICCSRDevice found; /* the kind that all ranks are known to have */
  MICOperator     product;
  MICPlacement    placement;
  PetscObjectId   block[2];
  PetscInt64      packings[2];
  int             solves; /* that are using it */
} MICCopyOnDevice;

/* A parallel matrix has no copies on the host; its blocks do. */
typedef struct {
  MICMatOptions    options;
  char            *prefix;  /* under which they were last read */
  MICCopy          copy[2]; /* of A, and of its transpose */
  MICCopyOnDevice  onDevice;
  MICColors       *colors;
  MICGhosts        ghosts; /* these two are made at the first fused product */
  Vec              between;
  PetscBool        negate;    /* products are subtracted, for a residual */
  PetscBool        borrowed;  /* the program owns AIJ's arrays */
  PetscBool        seldom;    /* multigrid does most of the work of its solves */
  int              rented;    /* products that are left to AIJ, if there is no copy yet */
  PetscObjectState stateSeen; /* parallel: the state at which the blocks were last told of a change */
  PetscInt64       analyses, refreshes, products;
} Mat_MICCSR;

Mat_MICCSR *MatMICCSRData(Mat); /* NULL before the first need */

/* Makes the data if there are none, with these options or else those of the database. Says whether the matrix's header
   has been merged with another's since the last call. */
PetscErrorCode MatMICCSRMakeData(Mat, const MICMatOptions *, Mat_MICCSR **, PetscBool *merged);
PetscErrorCode MatMICCSRClearData(Mat); /* all but the options */
