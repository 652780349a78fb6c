/* Matrix products with ours, AIJ and dense operands in every order: what works on AIJ works, with AIJ's result */
#include "check.h"

typedef enum { OURS, AIJ, DENSE, KINDS } Kind;

static PetscErrorCode Multiply(MatProductType type, Mat operand[3], const char algorithm[], Mat *C)
{
  PetscBool able;

  PetscFunctionBeginUser;
  PetscCall(MatProductCreate(operand[0], operand[1], type == MATPRODUCT_ABC ? operand[2] : NULL, C));
  PetscCall(MatProductSetType(*C, type));
  if (algorithm) PetscCall(MatProductSetAlgorithm(*C, algorithm));
  PetscCall(MatProductSetFromOptions(*C));
  PetscCall(MatHasOperation(*C, MATOP_PRODUCTSYMBOLIC, &able));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  able = (PetscBool)(able && !MatProductSymbolic(*C));
  PetscCall(PetscPopErrorHandler());
  PetscCall(able ? MatProductNumeric(*C) : MatDestroy(C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectSamePattern(Mat got, Mat wanted)
{
  PetscInt begin, end, n[2], bs[2][2], wrong = 0;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(wanted, &begin, &end));
  for (PetscInt i = begin; i < end; i++) {
    const PetscInt *col[2];

    for (int k = 0; k < 2; k++) PetscCall(MatGetRow(k ? wanted : got, i, &n[k], &col[k], NULL));
    wrong += n[0] != n[1] || (n[0] && memcmp(col[0], col[1], (size_t)n[0] * sizeof *col[0]) != 0);
    for (int k = 0; k < 2; k++) PetscCall(MatRestoreRow(k ? wanted : got, i, &n[k], &col[k], NULL));
  }
  for (int k = 0; k < 2; k++) PetscCall(MatGetBlockSizes(k ? wanted : got, &bs[k][0], &bs[k][1]));
  Expect(!wrong, "%d rows have another pattern than AIJ's", (int)wrong);
  Expect(bs[0][0] == bs[1][0] && bs[0][1] == bs[1][1], "the block sizes are not AIJ's");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The product, and its reuse with new values, against that of the same operands with AIJ in place of ours */
static PetscErrorCode Compare(MatProductType type, const Shape shape[2], const Kind kind[3], const char algorithm[])
{
  Mat operand[2][3], C[2];

  PetscFunctionBeginUser;
  Case("%s of %s (kind %d) and %s (kinds %d, %d), algorithm %s", MatProductTypes[type], shape[0].name, kind[0],
       shape[1].name, kind[1], kind[2], algorithm ? algorithm : "default");
  for (int k = 0; k < 2; k++) {
    for (int f = 0; f < 3; f++) {
      PetscCall(CreateShape(WORLD, &shape[f % 2], &operand[k][f]));
      if (kind[f] == DENSE || (kind[f] == OURS && k))
        PetscCall(
            MatConvert(operand[k][f], kind[f] == DENSE ? MATDENSE : MATMICCSR, MAT_INPLACE_MATRIX, &operand[k][f]));
    }
    C[k] = NULL;
    if (!k || C[0]) PetscCall(Multiply(type, operand[k], algorithm, &C[k]));
  }
  for (int round = 0; C[0] && Expect(C[1], "AIJ has this product, and we refuse it") && round < 3; round++) {
    for (int k = 0; round && k < 2; k++) {
      for (int f = 0; f < 3; f++) PetscCall(MatScale(operand[k][f], 2 + f));
      PetscCall(MatProductNumeric(C[k]));
    }
    PetscCall(ExpectSameProducts(C[1], C[0]));
    if (algorithm || kind[0] == DENSE || kind[1] == DENSE ||
        (type != MATPRODUCT_AB && type != MATPRODUCT_AtB && type != MATPRODUCT_PtAP))
      continue;
    Expect(IsOurs(C[1]), "the result is not ours");
    PetscCall(ExpectSamePattern(C[1], C[0]));
  }
  for (int k = 0; k < 2; k++) {
    PetscCall(MatDestroy(&C[k]));
    for (int f = 0; f < 3; f++) PetscCall(MatDestroy(&operand[k][f]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckThreads(MatProductType type)
{
  Mat operand[3], C;
  Vec x, y[2];

  PetscFunctionBeginUser;
  Case("%s has the same bits on any number of threads", MatProductTypes[type]);
  PetscCall(CreateSquare(Scattered, 6000, &operand[0]));
  PetscCall(MatConvert(operand[0], MATMICCSR, MAT_INPLACE_MATRIX, &operand[0]));
  operand[1] = operand[0];
  PetscCall(MatCreateVecs(operand[0], &x, &y[0]));
  PetscCall(VecDuplicate(y[0], &y[1]));
  PetscCall(FillUniform(x, 1));
  for (int threads = 1; threads <= 3; threads++) {
    PetscCall(MatMICCSRSetThreads(operand[0], threads));
    BeginTeams();
    PetscCall(Multiply(type, operand, NULL, &C));
    EndTeams(threads > 1, "the product");
    for (int again = 1; again < threads; again++) PetscCall(MatProductNumeric(C));
    PetscCall(MatMult(C, x, y[threads > 1]));
    if (threads > 1) PetscCall(ExpectSameBits(y[1], y[0], "the result"));
    PetscCall(MatDestroy(&C));
  }
  PetscCall(MatDestroy(&operand[0]));
  PetscCall(VecDestroy(&x));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&y[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Boundary conditions drop entries of an operand or of the result, and a program may add some to the result */
static PetscErrorCode CheckEdits(MatProductType type)
{
  const PetscInt row = 150;
  Mat            operand[3], C, fresh;

  PetscFunctionBeginUser;
  PetscCall(CreateSquare(GeneralStencil, 400, &operand[0]));
  PetscCall(CreateOurs(operand[0], &operand[1]));
  PetscCall(Multiply(type, operand, NULL, &C));
  PetscCall(MatProductNumeric(C)); /* which may keep the patterns */
  for (int edit = 0; edit < 4; edit++) {
    Case("%s again after edit %d of a pattern", MatProductTypes[type], edit);
    if (edit == 0) PetscCall(MatSetValue(C, row, 399, 1, INSERT_VALUES));
    if (edit == 0) PetscCall(Assemble(C));
    else PetscCall(MatZeroRows(edit < 3 ? operand[edit - 1] : C, 1, &row, 1, NULL, NULL));
    PetscCall(MatProductNumeric(C));
    PetscCall(Multiply(type, operand, type == MATPRODUCT_AtB ? "at*b" : "scalable", &fresh));
    PetscCall(ExpectSameProducts(C, fresh));
    PetscCall(MatDestroy(&fresh));
  }
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&operand[k]));
  PetscCall(MatDestroy(&C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Between the two phases an operand changes, and no state tells of it */
static PetscErrorCode CheckLateValues(void)
{
  PetscScalar *val;
  Mat          operand[3], block, C, fresh;

  PetscFunctionBeginUser;
  Case("values that change after the symbolic phase");
  PetscCall(CreateSquare(GeneralStencil, 400, &operand[0]));
  PetscCall(CreateOurs(operand[0], &operand[1]));
  block = operand[0];
  if (PetscGlobalSize > 1) PetscCall(MatMPIAIJGetSeqAIJ(operand[0], &block, NULL, NULL));
  PetscCall(MatSeqAIJGetCSRAndMemType(block, NULL, NULL, &val, NULL));
  PetscCall(MatProductCreate(operand[0], operand[1], NULL, &C));
  PetscCall(MatProductSetType(C, MATPRODUCT_PtAP));
  PetscCall(MatProductSetFromOptions(C));
  PetscCall(MatProductSymbolic(C));
  if (!PetscGlobalRank) val[0] += 100;
  PetscCall(MatProductNumeric(C));
  PetscCall(Multiply(MATPRODUCT_PtAP, operand, "scalable", &fresh));
  PetscCall(ExpectSameProducts(C, fresh));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&operand[k]));
  PetscCall(MatDestroy(&fresh));
  PetscCall(MatDestroy(&C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckProlongator(void)
{
  Mat           A, P, C, copy;
  MatMICCSRInfo info;

  PetscFunctionBeginUser;
  Case("a prolongator stays unpacked, but its duplicate does not");
  PetscCall(CreateSquare(GeneralStencil, 3000, &A));
  PetscCall(CreateShape(WORLD, &(Shape){"", Scattered, 3000, 90, false}, &P));
  PetscCall(MatConvert(P, MATMICCSR, MAT_INPLACE_MATRIX, &P));
  PetscCall(MatPtAP(A, P, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &C));
  PetscCall(MatDuplicate(P, MAT_COPY_VALUES, &copy));
  PetscCall(ExpectSameProducts(P, copy));
  PetscCall(ExpectInView((PetscObject)P, "not packed, as the P of a PtAP"));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatMICCSRGetInfo(k ? copy : P, &info));
    Expect((info.tiles[MAT_MICCSR_FORMAT_SLICES] > 0) == k, "%d tiles are packed",
           (int)info.tiles[MAT_MICCSR_FORMAT_SLICES]);
  }
  PetscCall(MatDestroy(&copy));
  PetscCall(MatDestroy(&C));
  PetscCall(MatDestroy(&P));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckPatternAlone(void)
{
  const PetscInt n = 1000000;
  Mat            A, C;
  MatInfo        info;

  PetscFunctionBeginUser;
  Case("the symbolic phase on an operand that has no values");
  PetscCall(MatCreate(PETSC_COMM_SELF, &A));
  PetscCall(MatSetSizes(A, n, n, n, n));
  PetscCall(MatSetType(A, MATMICCSR));
  PetscCall(MatSetOption(A, MAT_STRUCTURE_ONLY, PETSC_TRUE));
  PetscCall(MatSeqAIJSetPreallocation(A, 1, NULL));
  for (PetscInt i = 0; i < n; i++) PetscCall(MatSetValue(A, i, i, 1, INSERT_VALUES));
  PetscCall(Assemble(A));
  PetscCall(MatProductCreate(A, A, NULL, &C));
  PetscCall(MatProductSetType(C, MATPRODUCT_PtAP));
  PetscCall(MatProductSetFromOptions(C));
  PetscCall(MatProductSymbolic(C));
  PetscCall(MatGetInfo(C, MAT_LOCAL, &info));
  Expect(info.nz_used == n, "the product has %.0f entries", info.nz_used);
  PetscCall(MatDestroy(&C));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRefusals(void)
{
  Mat A, B, C = NULL;

  PetscFunctionBeginUser;
  Case("sizes that do not match");
  PetscCall(CreateSquare(Arrow, 90000 * (1 + PetscGlobalSize / 4), &A)); /* its square overflows on every rank */
  PetscCall(CreateSquare(Diagonal, 9, &B));
  PetscCall(MatConvert(A, MATMICCSR, MAT_INPLACE_MATRIX, &A));
  ExpectError(MatMatMult(A, B, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &C), "incompatible");
  PetscCall(MatDestroy(&C));
  Case("a result beyond PetscInt");
  if (sizeof(PetscInt) == 4) ExpectError(MatMatMult(A, A, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &C), "64-bit indices");
  PetscCall(MatDestroy(&C));
  Case("-matmatmult_via reaches PETSc's algorithms");
  PetscCall(MatConvert(B, MATMICCSR, MAT_INPLACE_MATRIX, &B));
  PetscCall(UseOptions("-matmatmult_via nonesuch"));
  ExpectError(MatMatMult(B, B, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &C), "scalable");
  PetscCall(UseOptions("%s", ""));
  PetscCall(MatDestroy(&C));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSparseProducts(void)
{
  static const Shape small[]    = {{"scattered", Scattered, 30, 30, false}, {"nodes", Nodes, 30, 30, false}};
  static const Shape pairs[][2] = {
      {{"stencil", GeneralStencil, 1500, 1500, false}, {"tall", Scattered, 1500, 90, false}},
      {{"elastic", Elastic, 900, 900, false}, {"elastic", Elastic, 900, 900, false}},
      {{"nodes", Nodes, 500, 500, true}, {"wide", Gappy, 500, 70000, true}},
      {{"power law", PowerLaw, 700, 700, false}, {"graph", Graph, 700, 700, false}},
      {{"diagonal", Diagonal, 300, 300, false}, {"gappy", Gappy, 300, 300, false}},
      {{"gappy", Gappy, 300, 300, false}, {"dense", Dense, 300, 7, false}},
      {{"1 x 1", Diagonal, 1, 1, false}, {"1 x 1", Diagonal, 1, 1, false}},
  };
  static const MatProductType own[] = {MATPRODUCT_AB, MATPRODUCT_AtB, MATPRODUCT_PtAP};

  PetscFunctionBeginUser;
  for (MatProductType type = MATPRODUCT_AB; type <= MATPRODUCT_ABC; type++)
    for (int mix = 0; mix < (type == MATPRODUCT_ABC ? KINDS * KINDS * KINDS : KINDS * KINDS); mix++) {
      const Kind kind[] = {(Kind)(mix % KINDS), (Kind)(mix / KINDS % KINDS),
                           type == MATPRODUCT_ABC ? (Kind)(mix / KINDS / KINDS) : AIJ};

      if (kind[0] != OURS && kind[1] != OURS && kind[2] != OURS) continue;
      if (kind[0] == DENSE && (kind[1] == DENSE || kind[2] == DENSE) && PetscGlobalSize > 1)
        Skip("two dense operands on several ranks, where PETSc crashes with AIJ too");
      else PetscCall(Compare(type, small, kind, NULL));
    }
  for (int t = 0; t < COUNT(own); t++) {
    for (int p = 0; p < COUNT(pairs); p++) PetscCall(Compare(own[t], pairs[p], (Kind[]){OURS, OURS, AIJ}, NULL));
    PetscCall(Compare(own[t], pairs[0], (Kind[]){OURS, AIJ, AIJ}, own[t] == MATPRODUCT_AtB ? "at*b" : "scalable"));
    PetscCall(CheckThreads(own[t]));
    PetscCall(CheckEdits(own[t]));
  }
  PetscCall(CheckLateValues());
  PetscCall(CheckProlongator());
  if (PetscGlobalSize == 1) PetscCall(CheckPatternAlone());
  PetscCall(CheckRefusals());
  PetscFunctionReturn(PETSC_SUCCESS);
}
