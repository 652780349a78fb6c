/* A solve on a device: whether it can go there, and its way there and back. All is collective. */
#pragma once

#include <petsc/private/kspimpl.h>
#include "dist/offload/loan.h"
#include "dist/vectors.h"

/* What a solve has tried to place */
typedef struct {
  PetscObjectId    matrix;
  PetscObjectState state;
  long             round; /* of the preconditioner's placement */
  MICObstacle      obstacle;
} MICAttempt;

/* It starts as zeros, and is kept from one solve to the next */
typedef struct {
  MICDevice   device;   /* that the last solve was to run on, or NULL */
  MICObstacle obstacle; /* which kept it from that */
  bool        running;
  Mat         A;
  MICAttempt  failed; /* the last that was given up halfway, which is not made again */
  MICLoan     loan;
  double      up, down; /* bytes of this rank, without those of the matrix and the preconditioner */
} MICOffload;

/* The diagonal stands for the PC, unless it is NULL. The basis may be NULL too. */
PetscErrorCode KSPMICBeginOffload(KSP, MatMICCSRDevice, PetscBool ourProduct, Vec diagonal, MICWork *basis,
                                  MICOffload *);
PetscErrorCode KSPMICEndOffload(KSP, MICOffload *);                                /* also after an error */
PetscErrorCode MICOffloadView(const MICOffload *, const char what[], PetscViewer); /* a solve, or a part of one */
void           MICOffloadFree(MICOffload *);
