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
  int               terms;             /* one if the Schur complement is made exactly */
  PetscReal         least;             /* eigenvalue of D^-1 A */
  MICOperator       upper, transposed; /* B^T, unless M is block diagonal; the second is made at the first need */
  PetscReal         entries, upperEntries;
  MICWork           work;
} MICSaddle;
