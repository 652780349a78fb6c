#include "kept.h"

PetscErrorCode TurnLineOn(void)
{
  PetscFunctionBeginUser;
  PetscCall(UseOptions("-petscmic_all -petscmic_min_rows 1"));
  PetscCall(PetscMICInitializePackage());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The options are set after the loading, and so are the program's */
PetscErrorCode BeginTwins(Twins *t, System system, const char options[])
{
  PetscFunctionBeginUser;
  Case("%s with '%s'", systemNames[system], options);
  PetscCall(CreateSystem(system, EDGE, &t->A));
  PetscCall(MatCreateVecs(t->A, &t->x[OURS], &t->b));
  PetscCall(VecDuplicate(t->b, &t->x[OWN]));
  PetscCall(FillUniform(t->x[OURS], 1));
  PetscCall(MatMult(t->A, t->x[OURS], t->b));
  for (int k = OWN; k >= OURS; k--) {
    PetscCall(UseOptions("-ksp_rtol 1e-9 %s %s", options, k == OWN ? "-ksp_petscmic_keep" : ""));
    PetscCall(KSPCreate(WORLD, &t->ksp[k]));
    PetscCall(KSPSetOperators(t->ksp[k], t->A, t->A));
    PetscCall(KSPSetFromOptions(t->ksp[k]));
    PetscCall(KSPGetPC(t->ksp[k], &t->pc[k]));
    PetscCall(VecSet(t->x[k], 1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EndTwins(Twins *t)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < TWINS; k++) {
    PetscCall(KSPDestroy(&t->ksp[k]));
    PetscCall(VecDestroy(&t->x[k]));
  }
  PetscCall(VecDestroy(&t->b));
  PetscCall(MatDestroy(&t->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectStandIn(KSP ksp, bool expected)
{
  PetscInt candidates;

  PetscFunctionBeginUser;
  PetscCall(SumInView(ksp, "candidate ", &candidates));
  Expect((candidates > 0) == expected, expected ? "no stand-in has run" : "a stand-in has run");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolveBoth(Twins *t, bool transposed, PetscReal tolerance)
{
  KSPConvergedReason reason[TWINS];

  PetscFunctionBeginUser;
  for (int k = 0; k < TWINS; k++) {
    PetscCall((transposed ? KSPSolveTranspose : KSPSolve)(t->ksp[k], t->b, t->x[k]));
    PetscCall(KSPGetConvergedReason(t->ksp[k], &reason[k]));
  }
  Expect(reason[OURS] == reason[OWN], "%s for %s", KSPConvergedReasons[reason[OURS]], KSPConvergedReasons[reason[OWN]]);
  PetscCall(ExpectClose(t->x[OURS], t->x[OWN], tolerance, "the solution"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
