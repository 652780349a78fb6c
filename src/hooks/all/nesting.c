#include "hooks/all/nesting.h"

static MICNesting now = {.exact = true, .inexact = true};

const MICNesting *MICNestingNow(void)
{
  return &now;
}

/* The solvers inside the others are smoothers, blocks and coarse solves */
static bool HoldsWholeSolvers(PC pc)
{
  PetscBool holds = PETSC_FALSE;

  (void)PetscObjectTypeCompareAny((PetscObject)pc, &holds, PCFIELDSPLIT, PCCOMPOSITE, PCREDUNDANT, PCKSP, PCSHELL,
                                  "python", PCNONE, "");
  return holds;
}

/* It is the outermost method that must bear with a preconditioner that varies */
MICNesting MICNestingEnter(PC pc, bool flexible)
{
  const MICNesting outer = now;

  if (pc == outer.pc) return outer;
  now.pc      = pc;
  now.exact   = outer.exact && HoldsWholeSolvers(pc);
  now.inexact = now.exact && (outer.pc ? outer.inexact : flexible);
  return outer;
}

MICNesting MICNestingEnterOurs(void)
{
  const MICNesting outer = now;

  now = (MICNesting){.pc = outer.pc, .ours = true};
  return outer;
}

void MICNestingLeave(MICNesting outer)
{
  now = outer;
}
