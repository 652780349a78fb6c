/* Systems that lead micauto down each of its ways, and the measures by which its answers are judged */
#pragma once

#include "networks.h"

typedef enum {
  EASY,           /* dominant: Jacobi is quick */
  MESH,           /* five points, held at one edge */
  NEGATED,        /* and negative definite */
  CONVECTIVE,     /* not symmetric */
  WAVE,           /* indefinite, with a positive diagonal */
  PLATE,          /* the square of a mesh's: definite, and very slow */
  SHUFFLED,       /* the rows of the convective one are shifted, so that no diagonal entry is stored */
  ADRIFT,         /* singular, with the constants for a null space that is not declared */
  ADRIFT_CARRIED, /* the same, and not symmetric */
  SYSTEMS
} System;

extern const char *const systemNames[SYSTEMS];

PetscErrorCode CreateSystem(System, PetscInt edge, Mat *aij);
/* micauto with a tolerance of 1e-8, and the PC that it has by default */
PetscErrorCode CreateAutomatic(Mat A, Mat P, const char options[], KSP *);
/* Solves for the product with a random vector of that seed. It must converge, with so small a true residual. */
PetscErrorCode ExpectAnswer(KSP, uint64_t seed, PetscReal residual, PetscInt *iterations);
PetscErrorCode RelativeResidual(Mat, bool transposed, Vec b, Vec x, PetscReal *);
/* The sum of the numbers that follow the words in the KSP's view, on all ranks */
PetscErrorCode SumInView(KSP, const char words[], PetscInt *);
