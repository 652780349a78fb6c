#include "method/types.h"
#include "method/polynomial/base.h"

extern const MICMethod  MICPolynomialMethod, MICRandomMethod, MICMultigridMethod;
extern const MICBaseOps MICDiagonalBase, MICInverseBase;

#define POLYNOMIAL (MIC_OPTIONS_DEGREE | MIC_OPTIONS_WEIGHTS)

/* In the order of PCMonteCarloType */
static MICType types[MIC_MOST_TYPES] = {
    {"auto", "automatic", NULL, NULL, 0},
    {"uniform", "polynomial", &MICPolynomialMethod, &MICDiagonalBase, POLYNOMIAL},
    {"pruned", "sparse inverse", &MICPolynomialMethod, &MICInverseBase,
     POLYNOMIAL | MIC_OPTIONS_STOPS | MIC_OPTIONS_SUM},
    {"random", "random walks", &MICRandomMethod, NULL, MIC_OPTIONS_STOPS | MIC_OPTIONS_WALKS},
    {"multilevel", "multigrid", &MICMultigridMethod, NULL, MIC_OPTIONS_DEGREE},
};

int MICTypeCount(void)
{
  int count = 0;

  while (count < MIC_MOST_TYPES && types[count].option) count++;
  return count;
}

const MICType *MICTypeGet(PCMonteCarloType type)
{
  return &types[type];
}

PetscErrorCode MICTypeRegister(const MICType *type)
{
  const int count = MICTypeCount();

  PetscFunctionBegin;
  PetscCheck(count < MIC_MOST_TYPES, PETSC_COMM_SELF, PETSC_ERR_SUP, "The table of methods is full");
  types[count] = *type;
  PetscFunctionReturn(PETSC_SUCCESS);
}
