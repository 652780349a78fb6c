#include "preconditioner.h"

PetscErrorCode UsePCOptions(const char before[], const char options[])
{
  char text[512] = "", name[64], value[64];

  PetscFunctionBeginUser;
  for (int used; sscanf(options, "%63s %63s%n", name, value, &used) == 2; options += used)
    PetscCall(PetscSNPrintf(text + strlen(text), sizeof text - strlen(text), " %s%s %s",
                            name[0] == '-' ? "" : "-pc_montecarlo_", name, value));
  PetscCall(UseOptions("%s%s", before, text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreatePC(Mat A, const char options[], PC *pc)
{
  PetscFunctionBeginUser;
  PetscCall(UsePCOptions("-pc_type montecarlo", options));
  PetscCall(PCCreate(PetscObjectComm((PetscObject)A), pc));
  PetscCall(PCSetOperators(*pc, A, A));
  PetscCall(PCSetFromOptions(*pc));
  PetscCall(PCSetUp(*pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ApplyToUniform(PC pc, uint64_t seed, Vec *y)
{
  Mat A;
  Vec b;

  PetscFunctionBeginUser;
  PetscCall(PCGetOperators(pc, &A, NULL));
  PetscCall(MatCreateVecs(A, y, &b));
  PetscCall(FillUniform(b, seed));
  PetscCall(PCApply(pc, b, *y));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}
