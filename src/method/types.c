#include "method/types.h"
#include "method/polynomial/base.h"

extern const MICMethod  MICPolynomialMethod, MICRandomMethod, MICMultigridMethod, MICSaddleMethod;
extern const MICBaseOps MICDiagonalBase, MICInverseBase, MICFactorBase;

#define POLYNOMIAL (MIC_OPTIONS_DEGREE | MIC_OPTIONS_WEIGHTS)

/* In the order of PCMonteCarloType */
static MICType types[MIC_MOST_TYPES] = {
    {"auto", "automatic", NULL, NULL, 0},
    {"uniform", "polynomial", &MICPolynomialMethod, &MICDiagonalBase, POLYNOMIAL},
    {"pruned", "sparse inverse", &MICPolynomialMethod, &MICInverseBase,
     POLYNOMIAL | MIC_OPTIONS_STOPS | MIC_OPTIONS_SUM},
    {"random", "random walks", &MICRandomMethod, NULL, MIC_OPTIONS_STOPS | MIC_OPTIONS_WALKS},
    {"multilevel", "multigrid", &MICMultigridMethod, &MICDiagonalBase, MIC_OPTIONS_DEGREE},
    {"saddle", "Schur complement", &MICSaddleMethod, NULL, POLYNOMIAL | MIC_OPTIONS_STOPS | MIC_OPTIONS_SUM},
};

/* In the order of PCMonteCarloBase. The first leaves it to the type. */
static const MICBaseOps *const bases[] = {NULL, &MICDiagonalBase, &MICInverseBase, &MICFactorBase};

const MICBaseOps *MICBaseFor(const MICOptions *o)
{
  return bases[o->base] ? bases[o->base] : types[o->type].base;
}

const char *MICCandidateName(const MICCandidate *c)
{
  if (c->jacobi) return "Jacobi";
  return c->options.type == PC_MONTECARLO_UNIFORM && c->options.base == PC_MONTECARLO_BASE_FACTOR
             ? "incomplete factor"
             : types[c->options.type].name;
}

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
