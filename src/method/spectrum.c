#include "method/spectrum.h"
#include "method/constants.h"

MICQuestion MICAskForRoots(PetscInt degree, const MICOptions *given)
{
  return (MICQuestion){degree + 1, PETSC_TRUE, (PetscBool)(given->degree == PETSC_DECIDE)};
}

/* Real parts say little of a nonsymmetric matrix, so there GMRES itself must have been quick */
PetscBool MICSpectrumIsEasy(const MICSpectrum *s)
{
  const bool quick = !s->asked.roots || PetscPowReal(s->residual, 1 / (PetscReal)PetscMax(1, s->steps)) < EASY_RATE;

  return (PetscBool)(s->steps && s->least > MICUnder(EASY) * s->most && quick);
}

PetscBool MICSpectrumIsIndefinite(const MICSpectrum *s)
{
  return (PetscBool)(s->steps && s->least < -RITZ_ROUNDING * s->most && s->most > -RITZ_ROUNDING * s->least);
}
