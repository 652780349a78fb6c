/* The figures of a survey. Both are collective, and fail on what no method can scale. */
#pragma once

#include "method/failure.h"
#include "method/system.h"

typedef struct {
  bool positive, negative; /* the diagonal has such entries */
  bool hermitian;          /* exactly */
} MICForm;

/* The first also finds the settled rows, and leaves the diagonal in the scale. The second reads it there. */
PetscErrorCode MICTallyRows(MICSystem *, MICForm *, MICFailure *);
PetscErrorCode MICTallyDiagonal(MICSystem *, MICForm *, MICFailure *);
