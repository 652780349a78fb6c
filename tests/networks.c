#include "networks.h"

static Mat      network;
static PetscInt first, end;

PetscErrorCode NetworkBegin(MPI_Comm comm, PetscInt rows, PetscInt node)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreate(comm, &network));
  PetscCall(MatSetSizes(network, PETSC_DECIDE, PETSC_DECIDE, rows, rows));
  PetscCall(MatSetBlockSize(network, node));
  PetscCall(MatSetType(network, MATAIJ));
  PetscCall(MatSeqAIJSetPreallocation(network, PetscMin(rows, 60), NULL));
  PetscCall(MatMPIAIJSetPreallocation(network, 60, NULL, 60, NULL));
  PetscCall(MatSetOption(network, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatGetOwnershipRange(network, &first, &end));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void NetworkAdd(PetscInt i, PetscInt j, PetscScalar value)
{
  if (i >= first && i < end) PetscCallAbort(PETSC_COMM_SELF, MatSetValue(network, i, j, value, ADD_VALUES));
}

void NetworkLink(PetscInt i, PetscInt j, PetscReal conductance)
{
  NetworkAdd(i, i, conductance);
  NetworkAdd(j, j, conductance);
  NetworkAdd(i, j, -conductance);
  NetworkAdd(j, i, -conductance);
}

PetscErrorCode NetworkEnd(Mat *aij)
{
  *aij = network;
  return Assemble(network);
}

PetscErrorCode NetworkSquare(PetscInt edge, Conductor *conductance, bool grounded)
{
  PetscFunctionBeginUser;
  PetscCall(NetworkBegin(WORLD, edge * edge, 1));
  for (PetscInt i = 0; i < edge * edge; i++) {
    if (i % edge) NetworkLink(i, i - 1, conductance(edge, i - 1, i));
    if (i >= edge) NetworkLink(i, i - edge, conductance(edge, i - edge, i));
    else if (grounded) NetworkAdd(i, i, 1);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscReal Noise(uint64_t key)
{
  key = key * 0x9e3779b97f4a7c15u + 1;
  return (PetscReal)Draw(&key, 1 << 30) / (1 << 30);
}

PetscErrorCode CreateDefaultSolver(Mat A, const char options[], KSP *ksp)
{
  PetscFunctionBeginUser;
  PetscCall(UseOptions("-ksp_rtol 1e-8 -ksp_max_it 2000 -pc_type montecarlo %s", options));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)A), ksp));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RelativeNorm(Vec v, Vec reference, PetscReal *ratio)
{
  PetscReal size;

  PetscFunctionBeginUser;
  PetscCall(VecNorm(v, NORM_INFINITY, ratio));
  PetscCall(VecNorm(reference, NORM_INFINITY, &size));
  *ratio /= size;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetRowSizes(Mat A, Vec sizes)
{
  PetscInt begin, stop, length;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &begin, &stop));
  for (PetscInt i = begin; i < stop; i++) {
    const PetscScalar *val;
    PetscReal          sum = 0;

    PetscCall(MatGetRow(A, i, &length, NULL, &val));
    for (PetscInt k = 0; k < length; k++) sum += PetscAbsScalar(val[k]);
    PetscCall(MatRestoreRow(A, i, &length, NULL, &val));
    PetscCall(VecSetValue(sizes, i, sum, INSERT_VALUES));
  }
  PetscCall(VecAssemblyBegin(sizes));
  PetscCall(VecAssemblyEnd(sizes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolveAndJudge(KSP ksp, Vec given, Vec wanted, Judgement *j)
{
  Mat A;
  Vec x, b, r, exact;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOperators(ksp, NULL, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(MatCreateVecs(A, &exact, &r));
  PetscCall(wanted ? VecCopy(wanted, exact) : FillUniform(exact, 1));
  PetscCall(given ? VecCopy(given, b) : MatMult(A, exact, b));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &j->reason));
  PetscCall(KSPGetIterationNumber(ksp, &j->iterations));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(RelativeNorm(r, b, &j->residual));
  PetscCall(VecAXPY(x, -1, exact));
  PetscCall(RelativeNorm(x, exact, &j->error));
  PetscCall(GetRowSizes(A, x));
  PetscCall(VecPointwiseDivide(r, r, x));
  PetscCall(VecPointwiseDivide(b, b, x));
  PetscCall(RelativeNorm(r, b, &j->scaled));
  Vec *vectors[] = {&x, &b, &r, &exact};
  for (int k = 0; k < COUNT(vectors); k++) PetscCall(VecDestroy(vectors[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolveOnce(Mat A, const char options[], const char words[], Judgement *j)
{
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(CreateDefaultSolver(A, options, &ksp));
  PetscCall(SolveAndJudge(ksp, NULL, NULL, j));
  Expect(j->reason > 0 && j->scaled < 1e-6, "%s after %d iterations, at %g", KSPConvergedReasons[j->reason],
         (int)j->iterations, (double)j->scaled);
  if (words) PetscCall(ExpectInView((PetscObject)ksp, words));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}
