/* What both Krylov methods learn of their matrix and preconditioner at the start of a solve */
#pragma once

#include <petsc/private/kspimpl.h>
#include "ksp/offload.h"
#include "pc/stopping.h"

typedef struct {
  Mat         A;
  PetscLayout layout;
  MICSettings settings;
  PetscBool   ours;     /* KSP_MatMult() would do no more than our product */
  PetscBool   scales;   /* KSP_PCApply() would do no more than multiply by the diagonal */
  Vec         diagonal; /* kept between solves */
  MICStopping stopping; /* likewise */
  MICOffload  offload;  /* likewise */
} MICProblem;

/* Of miccg or micgmres, whose data start with it */
static inline MICProblem *KSPMICProblem(KSP ksp)
{
  return ksp->data;
}

/* Runs a solve, with OpenBLAS's pool out of the way of our threads, and on a device if that is asked for. It may
   overwrite the first work vector. A basis of vectors that the method has may be NULL. */
PetscErrorCode KSPMICSolve(KSP, MICProblem *, MICWork *basis, PetscErrorCode (*solve)(KSP));
PetscErrorCode KSPMICReset(MICProblem *);
PetscErrorCode KSPMICView(const MICProblem *, PetscViewer);
/* Fails if the database has one of the options in the list, which ends with NULL */
PetscErrorCode KSPMICRefuseOptions(KSP, const char *const names[]);
/* The same for a function that sets something else than the default */
PetscErrorCode KSPMICRefuse(KSP, PetscBool asked, const char name[]);

/* Ends the solve, with an error if that is wanted of a divergence */
PetscErrorCode KSPMICStop(KSP, KSPConvergedReason, const char cause[]);

/* An update as MICVectorUpdate() takes it. Its x and y come from those vectors that are not NULL, which may be one. */
PetscErrorCode KSPMICUpdate(const MICProblem *, Vec x, Vec y, MICUpdate);
