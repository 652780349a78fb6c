/* The inside of the method for saddle points */
#pragma once

#include "method/apply.h"
#include "method/saddle/fields.h"

enum { MIC_VISCOUS, MIC_INERTIAL, MIC_SCHUR_TERMS };

typedef struct {
  MICSettings       settings;
  MICOrder         *order;           /* of the rows by their roles */
  PetscInt          rows[MIC_ROLES]; /* on this rank */
  PetscInt          constraints;     /* on all */
  const char       *source;          /* of the fields */
  PetscScalar      *fixed;           /* the inverse diagonal of those rows */
  MICPreconditioner primary, schur[MIC_SCHUR_TERMS];
  int               terms; /* one if the Schur complement is made exactly */
  PetscReal         least; /* eigenvalue of D^-1 A */
  /* By the role of their rows: B^T unless M is block diagonal, and C if it is a whole factorisation */
  MICOperator coupling[2], transposed[2]; /* the second are made at the first need */
  PetscReal   entries, couplingEntries;
  MICWork     work;
} MICSaddle;
