/* The rule on stopping. Under PETSc's default test, converged means that the test holds, and that the true residual,
   with rows scaled alike, agrees within a factor of 10 or is at the level of rounding. */
#pragma once

#include <petsc/private/kspimpl.h>
#include "mat/residual.h"

/* It starts as zeros, and is kept from one solve to the next */
typedef struct {
  MICResidual residual;
  PetscBool   relayed;          /* the KSP runs inside another, whose default test it passes on */
  PetscReal   inherited;        /* and whose reference it takes, unless that is 0 */
  Vec         atHand;           /* the true residual, if the method has just computed it */
  PetscBool   active;           /* the rule applies to this solve */
  PetscReal   reference;        /* the scaled norm that the tolerance is relative to; 0 until it is known */
  PetscReal   norm, goal;       /* the last scaled norm, and the most that would agree */
  PetscReal   recheck;          /* the KSP's norm from which another look is worthwhile */
  PetscReal   best, normAtBest; /* scaled, and the KSP's */
  int         idleChecks;       /* since then */
} MICStopping;

/* Follows the test's first call in a solve. The rule needs a norm, and an operator with entries. */
PetscErrorCode MICStoppingBegin(KSP, MICStopping *, PetscBool defaultTest);
PetscErrorCode MICStoppingDestroy(MICStopping *);

/* Computes the true residual of x. The second then says if that is at the level of rounding. */
PetscErrorCode MICStoppingMeasure(KSP, MICStopping *, Vec x);
PetscErrorCode MICStoppingIsRounding(KSP, const MICStopping *, Vec x, PetscBool *);

/* Follows any call of the test. Takes back a convergence that the true residual does not bear out, or turns it into a
   breakdown once that has stopped falling. Says whether it has measured. */
PetscErrorCode MICStoppingConfirm(KSP, MICStopping *, PetscReal norm, KSPConvergedReason *, PetscBool *measured);

static inline PetscBool MICHasDefaultTest(KSP ksp, const MICStopping *s)
{
  return (PetscBool)(s->relayed || ksp->converged == KSPConvergedDefault);
}

/* Collective. Sets the reason with which a solve begins. A block may have failed on one rank alone, and PETSc's
   methods hang if only that rank knows it. */
PetscErrorCode MICAgreeOnFailure(KSP);

static inline bool MICMeetsTolerance(KSPConvergedReason reason)
{
  return reason == KSP_CONVERGED_RTOL || reason == KSP_CONVERGED_ATOL;
}
