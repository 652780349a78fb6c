/* MatConvert() finds converters by name, and knows no root names or subclasses. */
#include "mat/convert.h"
#include "mat/subclass.h"

static PetscErrorCode SetConverter(Mat A, const char from[], const char to[], MICConverter convert)
{
  char name[128];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(name, sizeof name, "MatConvert_%s_%s_C", from, to));
  PetscCall(PetscObjectComposeFunction((PetscObject)A, name, convert));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyForConversion(Mat A, MatReuse reuse, Mat *B)
{
  PetscFunctionBegin;
  if (reuse == MAT_INITIAL_MATRIX) PetscCall(MatDuplicate(A, MAT_COPY_VALUES, B));
  else if (reuse == MAT_REUSE_MATRIX) PetscCall(MatCopy(A, *B, SAME_NONZERO_PATTERN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatConvert_AIJ_MICCSR(Mat A, PETSC_UNUSED MatType type, MatReuse reuse, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(CopyForConversion(A, reuse, B));
  PetscCall(MatMICCSRAdopt(*B, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatConvert_MICCSR_AIJ(Mat A, PETSC_UNUSED MatType type, MatReuse reuse, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(CopyForConversion(A, reuse, B));
  if (MatIsMICCSR(*B)) PetscCall(MatMICCSRDisown(*B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Converts as a plain AIJ matrix would, whichever way PETSc has for that */
static PetscErrorCode MatConvert_MICCSR_Any(Mat A, MatType type, MatReuse reuse, Mat *B)
{
  Mat plain = A;

  PetscFunctionBegin;
  PetscCall(MatConvert_MICCSR_AIJ(A, NULL, reuse == MAT_INPLACE_MATRIX ? reuse : MAT_INITIAL_MATRIX, &plain));
  plain->ops->convert = NULL; /* which another subclass may have left as ours */
  PetscCall(MatConvert(plain, type, reuse, B));
  if (reuse != MAT_INPLACE_MATRIX) PetscCall(MatDestroy(&plain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From another format by its converter to AIJ, which knows how much room is needed */
static PetscErrorCode MatConvertFrom_MICCSR(Mat A, PETSC_UNUSED MatType type, MatReuse reuse, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(MatConvert(A, MATAIJ, reuse, B));
  PetscCall(MatMICCSRAdopt(*B, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A parallel matrix has AIJ's name, and so finds AIJ's converters as they are */
static PetscErrorCode ComposeWaysOut(Mat A, PetscBool add)
{
  /* AIJ's converters that take a subclass as it is; the rest go through a plain copy */
  static const char *const direct[] = {"seqbaij", "seqsbaij", "seqdense", "seqsell", "hypre", "is"};

  PetscFunctionBegin;
  PetscCall(SetConverter(A, MATSEQMICCSR, MATMICCSR, add ? MatConvert_AIJ_MICCSR : NULL));
  PetscCall(SetConverter(A, MATSEQMICCSR, MATSEQAIJ, add ? MatConvert_MICCSR_AIJ : NULL));
  for (size_t n = 0; n < PETSC_STATIC_ARRAY_LENGTH(direct); n++) {
    MICConverter convert = NULL;

    if (add) PetscCall(MICFindConverter(A, MATSEQAIJ, direct[n], &convert));
    PetscCall(SetConverter(A, MATSEQMICCSR, direct[n], convert));
  }
  A->ops->convert = add ? MatConvert_MICCSR_Any : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRComposeConverters(Mat A, PetscBool add)
{
  const bool        parallel = MatIsParallelAIJ(A);
  const char *const names[]  = {MATMICCSR, parallel ? "mpi" MATMICCSR : "seq" MATMICCSR,
                               parallel ? MATMPIMICCSR : MATSEQMICCSR};

  PetscFunctionBegin;
  for (size_t n = 0; n < PETSC_STATIC_ARRAY_LENGTH(names); n++)
    PetscCall(SetConverter(A, MatPlainName(A), names[n], add ? MatConvert_AIJ_MICCSR : NULL));
  if (!parallel) PetscCall(SetConverter(A, MATSEQMICCSR, MATSEQMICCSR, add ? MatConvert_AIJ_MICCSR : NULL));
  if (!parallel) PetscCall(ComposeWaysOut(A, add));
  A->ops->convertfrom = add ? MatConvertFrom_MICCSR : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
