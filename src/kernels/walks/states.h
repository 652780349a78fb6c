/* The states that the closed sum keeps for each root */
#pragma once

#include "kernels/base/sparse.h"

typedef struct {
  MICSparse          A;
  const PetscScalar *left, *right; /* S = left A right has a unit diagonal; right may be NULL */
  const PetscInt    *global;       /* the rows' global numbers, or NULL if they are their own */
  PetscInt           first, count; /* the roots that are wanted */
  bool               lower;        /* keep only states before the root */
  int                fill, depth, threads;
  float              threshold;
} MICWalkProblem;

/* A node is a run of rows with one pattern. They share their states, and so one factorisation. */
typedef struct {
  int32_t  nodes, firstRoot, roots; /* the roots are the nodes that hold wanted rows */
  int32_t *start;                   /* the first row of each node */
  int32_t *kept, *count;            /* root r keeps count[r] other nodes, ascending, from kept[r * fill] on */
} MICStates;

bool MICStatesCreate(const MICWalkProblem *, MICStates *);
void MICStatesDestroy(MICStates *);
