/* The iteration of KSPMICGMRES */
#pragma once

#include "ksp/gmres/arnoldi.h"
#include "ksp/gmres/powers.h"

typedef struct {
  MICProblem  problem;
  PetscInt    restart, steps; /* as given */
  MICArnoldi  arnoldi;
  MICNewton   newton;
  MICOperator snapshot;
  Vec         solution; /* for a monitor that brings no vector */
  int         order;    /* of the last H */
  /* Of the current solve */
  bool      shifted, powers; /* it has its shifts, and its snapshot */
  bool      disordered;
  int       cap, s; /* the most steps that it may take, and those of the next block */
  PetscReal rate;   /* at which the last iterations have lowered the norm */
  PetscInt  blocks;
  bool      blocked; /* this restart has made several vectors at once */
  PetscReal start;   /* the norm at this restart */
  PetscReal toOwn;   /* from the scaled norm to the KSP's, once the iteration minimises the first; else 0 */
} KSP_MICGMRES;

PetscErrorCode KSPMICGMRESIterate(KSP);
PetscErrorCode KSPMICGMRESCorrect(KSP, Vec x); /* adds what this restart has found so far */
