#include "hooks/all/all.h"
#include "hooks/all/matrices.h"
#include "hooks/all/preconditioners.h"
#include "hooks/all/solvers.h"
#include "hooks/all/summary.h"

static PetscBool on;

PetscErrorCode MICHookAll(void)
{
  const bool hooked = on || MICSummaryIsOn();
  PetscBool  all = on, summary = PETSC_FALSE;

  PetscFunctionBegin;
  if (!on) PetscCall(PetscOptionsGetBool(NULL, NULL, "-petscmic_all", &all, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-petscmic_summary", &summary, NULL));
  if (summary && !MICSummaryIsOn()) PetscCall(MICSummaryStart());
  if (all != on || (summary && !hooked)) PetscCall(MICRulesLoad(all));
  if (all != on) PetscCall(MICHookMatrices());
  on = all;
  if (hooked || !(all || summary)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPInitializePackage());
  PetscCall(PCInitializePackage());
  PetscCall(MICHookPreconditioners());
  PetscCall(MICHookSolvers());
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICFinalizeAll(void)
{
  PetscFunctionBegin;
  on = PETSC_FALSE;
  PetscCall(MICSummaryPrint());
  PetscCall(MICRulesFree());
  PetscFunctionReturn(PETSC_SUCCESS);
}
