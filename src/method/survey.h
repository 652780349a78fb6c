/* Makes a system of a matrix: one pass finds its diagonal, its symmetry and its figures */
#pragma once

#include "method/failure.h"
#include "method/system.h"

PetscErrorCode MICMatHasEntries(Mat, PetscBool *); /* so that it converts to AIJ */
PetscErrorCode MICMatGetDiagonalOrOnes(Mat, Vec);

/* Of a square matrix of any type. Destroy the system after a failure too. */
PetscErrorCode MICSystemCreate(Mat, const MICSettings *, MICSystem *, MICFailure *);
/* Takes over rows that have the form of another system's. A row whose diagonal is null beside its mass, if it has one,
   gets a scale of zero. They are sound if the rest can be scaled, and have not changed their sign. */
PetscErrorCode MICSystemCreateLike(const MICSystem *, MICRows *, const PetscScalar mass[], MICSystem *,
                                   PetscBool *sound);
PetscErrorCode MICSystemSymmetrize(MICSystem *);               /* replaces rounded rows by their Hermitian part */
PetscErrorCode MICSystemDropZeros(MICSystem *, PetscInt node); /* if there are many */
void           MICReleasePages(const MICSystem *); /* that are free, if it is large: they would else add to the peak */
PetscErrorCode MICSystemDestroy(MICSystem *);
