/* An order along the flow: each row comes after those that it depends on, as far as circles allow */
#pragma once

#include "kernels/base/sparse.h"

typedef struct {
  PetscInt *old; /* the row at each place */
  PetscInt *end; /* of the component that each place is in: rows that depend on each other, and have stayed together */
} MICFlow;

/* Both return false when memory runs out. The second permutes, and adds as zeros the fill that makes ILU(0) exact
   where no link runs upstream: a row that reads a component reads the rest of it too. */
bool MICFlowCreate(const MICSparse *, MICFlow *);
bool MICFlowPermute(const MICSparse *, const MICFlow *, MICSparse *);
void MICFlowFree(MICFlow *);
