/* What a sample of the links says of a matrix, each beside its mirror image */
#pragma once

#include "method/survey.h"
#include "method/tie.h"

PetscErrorCode MICSampleMirrors(MICSystem *); /* into the survey; collective */

/* Of a_ij / a_ii and a_ji / a_jj: positive if rows i and j could be of one definite field, and at most 1 in modulus */
static inline PetscReal MICKinship(PetscScalar link, PetscScalar mirror)
{
  const PetscReal w = PetscRealPart(link * mirror);

  return w > 1 / MICUnder(1) || w < -1 ? -1 : w;
}
