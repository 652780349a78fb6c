#include "systems.h"

const char *const systemNames[SYSTEMS] = {"an easy system", "a mesh",          "a negated mesh",
                                          "convection",     "a wave",          "a plate",
                                          "no diagonal",    "a floating mesh", "floating convection"};

static PetscReal Uneven(PETSC_UNUSED PetscInt edge, PetscInt i, PetscInt j)
{
  return 1 + Noise((uint64_t)i * 7 + (uint64_t)j);
}

static PetscErrorCode ShiftRows(Mat *A)
{
  PetscInt begin, end, rows, *index;
  IS       shifted, same;
  Mat      B;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(*A, &rows, NULL));
  PetscCall(MatGetOwnershipRange(*A, &begin, &end));
  PetscCall(PetscMalloc1(end - begin, &index));
  for (PetscInt i = begin; i < end; i++) index[i - begin] = (i + 3) % rows;
  PetscCall(ISCreateGeneral(WORLD, end - begin, index, PETSC_OWN_POINTER, &shifted));
  PetscCall(ISCreateStride(WORLD, end - begin, begin, 1, &same));
  PetscCall(MatCreateSubMatrix(*A, shifted, same, MAT_INITIAL_MATRIX, &B));
  PetscCall(MatDestroy(A));
  *A = B;
  PetscCall(ISDestroy(&shifted));
  PetscCall(ISDestroy(&same));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateSystem(System system, PetscInt edge, Mat *A)
{
  Mat square;

  PetscFunctionBeginUser;
  PetscCall(NetworkSquare(edge, Uneven, system != ADRIFT && system != ADRIFT_CARRIED));
  for (PetscInt i = 0; i < edge * edge && (system == CONVECTIVE || system == SHUFFLED || system == ADRIFT_CARRIED);
       i++) {
    if (i % edge == 0) continue;
    NetworkAdd(i, i, 0.25);
    NetworkAdd(i, i - 1, -0.25);
  }
  PetscCall(NetworkEnd(A));
  if (system == EASY || system == WAVE) PetscCall(MatShift(*A, system == EASY ? 6 : -1.3));
  if (system == NEGATED) PetscCall(MatScale(*A, -1));
  if (system == SHUFFLED) PetscCall(ShiftRows(A));
  if (system != PLATE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMatMult(*A, *A, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &square));
  PetscCall(MatDestroy(A));
  PetscCall(MatDuplicate(square, MAT_COPY_VALUES, A));
  PetscCall(MatDestroy(&square));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateAutomatic(Mat A, Mat P, const char options[], KSP *ksp)
{
  PetscFunctionBeginUser;
  PetscCall(UseOptions("-ksp_type micauto -ksp_rtol 1e-8 %s", options));
  PetscCall(KSPCreate(WORLD, ksp));
  PetscCall(KSPSetOperators(*ksp, A, P));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RelativeResidual(Mat A, bool transposed, Vec b, Vec x, PetscReal *residual)
{
  PetscReal size;
  Vec       r;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &r));
  PetscCall((transposed ? MatMultTranspose : MatMult)(A, x, r));
  PetscCall(VecAXPY(r, -1, b));
  PetscCall(VecNorm(r, NORM_2, residual));
  PetscCall(VecNorm(b, NORM_2, &size));
  *residual /= size;
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectAnswer(KSP ksp, uint64_t seed, PetscReal most, PetscInt *iterations)
{
  KSPConvergedReason reason;
  PetscReal          residual;
  Mat                A;
  Vec                x, b;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillUniform(x, seed));
  PetscCall(MatMult(A, x, b));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(RelativeResidual(A, false, b, x, &residual));
  Expect(reason > 0 && residual <= most, "%s at a residual of %g", KSPConvergedReasons[reason], (double)residual);
  if (iterations) PetscCall(KSPGetIterationNumber(ksp, iterations));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SumInView(KSP ksp, const char words[], PetscInt *sum)
{
  char *text;

  PetscFunctionBeginUser;
  PetscCall(ViewAsText((PetscObject)ksp, &text));
  *sum = 0;
  for (char *at = strstr(text, words); at; at = strstr(at, words))
    *sum += (PetscInt)strtol(at + strlen(words), &at, 10);
  free(text);
  PetscCallMPI(MPI_Bcast(sum, 1, MPIU_INT, 0, WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}
