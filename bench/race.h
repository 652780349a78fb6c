/* What the benchmark's programs share. Each prints lines of "candidate, metric, value" with tabs, which run.py
 * collects. */
#pragma once

#include <stdbool.h>
#include "../examples/support/support.h"

#define WORLD    PETSC_COMM_WORLD
#define COUNT(a) ((int)PETSC_STATIC_ARRAY_LENGTH(a))

typedef struct Runner {
  const char *name;
  PetscErrorCode (*run)(struct Runner *);
  Mat    A, B, C;
  Vec    x, y;
  void  *peer;
  double seconds; /* of one run, at best */
} Runner;

/* Times the runners in turn, round after round, and records each one's best */
PetscErrorCode Race(int count, Runner[]);
PetscErrorCode Record(const char candidate[], const char metric[], double value);

/* Initialises PETSc and petscmic, and gives the matrix of the options as AIJ */
PetscErrorCode Begin(int *argc, char ***argv, Mat *);
double         CSRBytes(Mat);

/* A database for one run, with the command line's options on top of these */
PetscErrorCode PushOptions(const char options[]);
PetscErrorCode PopOptions(void);

/* mkl.c: MKL's inspector-executor, loaded from the path in MKL_RT. Without it, handles are NULL. */
PetscErrorCode MKLCreate(Mat sequential, bool symmetric, bool optimize, void **handle);
PetscErrorCode MKLMultiply(void *handle, Vec x, PetscScalar beta, Vec y);
PetscErrorCode MKLCreateTriangle(Mat sequential, bool upper, void **handle); /* a lower one has a unit diagonal */
PetscErrorCode MKLSolve(void *handle, Vec b, Vec x);
PetscErrorCode MKLSquare(void *handle);
void           MKLDestroy(void *handle);
