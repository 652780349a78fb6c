/* Which rows of a saddle point are constraints. All is collective. */
#pragma once

#include "method/modes.h"

typedef enum {
  MIC_PRIMARY,
  MIC_CONSTRAINT,
  MIC_FIXED, /* a row that holds only its diagonal, and that no node of the primary field needs */
  MIC_ROLES
} MICRole;

typedef struct {
  MICRole     *role;            /* of each row */
  PetscInt     rows[MIC_ROLES]; /* over all ranks */
  const char  *source;          /* what has told them apart; NULL if nothing has */
  PetscReal    sign;            /* that most of the diagonal has */
  PetscInt     node;            /* the size of the primary field's, if the program has given it, or else 1 */
  MatNullSpace modes;           /* that the program has given for that field alone, or NULL */
} MICFields;

/* If it insists, the last of the program's fields is the constraint where the matrix shows none */
PetscErrorCode MICFieldsCreate(const MICSystem *, const MICHints *, PetscBool insist, MICFields *);
PetscErrorCode MICFieldsDestroy(MICFields *);
