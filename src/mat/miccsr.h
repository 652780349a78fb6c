/* The inside of MATMICCSR */
#pragma once

#include "operator.h"

/* A packed copy, and the matrix as it was when the copy was made */
typedef struct {
  MICBlock        *block; /* NULL if AIJ's own kernel serves */
  PetscBool        valid;
  PetscObjectId    id;
  PetscObjectState state, nonzeroState;
  MICCSR           csr;
} MICCopy;

/* Lives in spptr, where NULL is always legal. A parallel matrix keeps only options here; its blocks have the copies. */
typedef struct {
  MICOptions       options;
  MICCopy          copy[2]; /* of A, and of its transpose */
  MICColors       *colors;
  PetscBool        negate;    /* products are subtracted, for a residual */
  PetscObjectState stateSeen; /* parallel: the state at which the blocks were last told of a change */
  PetscInt64       analyses, refreshes, products;
} Mat_MICCSR;

/* miccsr.c */
const struct _MatOps *MatMICCSRBase(Mat);
PetscBool             MatIsMICCSR(Mat);
PetscErrorCode        MatMICCSRRegister_Private(void);
PetscErrorCode        MatMICCSRGetData(Mat, Mat_MICCSR **);
PetscErrorCode        MatMICCSRAdopt(Mat, const MICOptions *);
PetscErrorCode        MatMICCSRInherit(Mat from, Mat to);
PetscErrorCode        MatMICCSRDisown(Mat);
PetscErrorCode        MatMICCSRGetBlocks(Mat, Mat blocks[2]);
void                  MatMICCSRInvalidate(Mat);

static inline PetscBool MatIsParallelAIJ(Mat A)
{
  return (PetscBool)(((PetscObject)A)->type_name[0] == 'm');
}

/* convert.c */
PetscErrorCode MatConvert_AIJ_MICCSR(Mat, MatType, MatReuse, Mat *);
PetscErrorCode MatMICCSRComposeConverters(Mat, PetscBool add);
PetscErrorCode MatMICCSRMakePlain(Mat);

/* retype.c */
PetscErrorCode MatMICCSRWatchAIJ(void);
PetscErrorCode MatMICCSRCreateAIJ(Mat, PetscBool parallel);
PetscErrorCode MatMICCSRDestroyAIJ(Mat, PetscBool parallel, PetscBool keepAssembled);

/* options.c */
PetscErrorCode           MICOptionsLoad(Mat, MICOptions *);
PetscErrorCode           MatSetFromOptions_MICCSR(Mat, MICOptionItems);
PetscBool                MICOptionsEqual(const MICOptions *, const MICOptions *);
void                     MICOptionsResolve(const MICOptions *, MICSource *);
extern const char *const MatMICCSRISAs[], *const MatMICCSRFormats[];

/* multiply.c */
void           MatMICCSRSetProducts(struct _MatOps *);
PetscErrorCode MatMICCSRPack(Mat, PetscBool transpose, MICBlock **);
PetscErrorCode MatMICCSRApply(Mat, PetscBool transpose, int count, const MICUpdate[]);

/* One file each */
PetscErrorCode MatMICCSRWrapNameChecks(void);
PetscErrorCode MatMICCSRVerify(Mat, PetscBool transpose, const PetscScalar x[]);
PetscErrorCode MatMICCSRMeasure(Mat);
PetscErrorCode MatView_MICCSR(Mat, PetscViewer);
PetscErrorCode MatSOR_SeqMICCSR(Mat, Vec, PetscReal, MatSORType, PetscReal, PetscInt, PetscInt, Vec);
PetscErrorCode MatProductSetFromOptions_MICCSR(Mat);
PetscErrorCode MatProductSymbolic_MICCSR(Mat);
