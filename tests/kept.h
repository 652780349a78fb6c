/* The oracle for -petscmic_all: a twin of each solver that is told to be kept, and so is PETSc's own */
#pragma once

#include "systems.h"

#define EDGE 20
/* With one rank PETSc's own, and with several a package */
#define HAS_LU (PetscGlobalSize == 1 || PetscDefined(HAVE_MUMPS))
/* On so small a matrix micauto would soon find the program's LU the cheapest, and hand back */
#define NO_FACTOR "-ksp_micauto_factor none "
#define LU        "-ksp_type preonly -pc_type lu " NO_FACTOR

enum { OURS, OWN, TWINS };

typedef struct {
  Mat A;
  KSP ksp[TWINS];
  PC  pc[TWINS];
  Vec b, x[TWINS];
} Twins;

PetscErrorCode TurnLineOn(void); /* for matrices of any size */
PetscErrorCode BeginTwins(Twins *, System, const char options[]);
PetscErrorCode EndTwins(Twins *);
PetscErrorCode ExpectStandIn(KSP, bool expected);
PetscErrorCode SolveBoth(Twins *, bool transposed, PetscReal tolerance); /* and compares their reasons and solutions */
