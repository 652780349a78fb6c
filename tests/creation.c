/* Every way to get the type gives a matrix that runs our kernel and has lost nothing */
#include <petscdmda.h>
#include "check.h"

#define ROWS 600

static PetscErrorCode Fill(Mat A, Mat from)
{
  PetscInt begin, end, n;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(from, &begin, &end));
  for (PetscInt i = begin; i < end; i++) {
    const PetscInt    *col;
    const PetscScalar *val;

    PetscCall(MatGetRow(from, i, &n, &col, &val));
    PetscCall(MatSetValues(A, 1, &i, n, col, val, INSERT_VALUES));
    PetscCall(MatRestoreRow(from, i, &n, &col, &val));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectWorking(Mat A, Mat aij)
{
  MatMICCSRInfo info;
  Mat           block;

  PetscFunctionBeginUser;
  PetscCall(ExpectSameProducts(A, aij));
  PetscCall(MatGetDiagonalBlock(A, &block));
  if (!Expect(IsOurs(block), "the diagonal block is not ours")) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMICCSRGetInfo(block, &info));
  Expect(info.products > 0, "our kernel did not run");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Letters of a script: Aij, Miccsr, Parallel type by name, Options, Room, setUp, Values, End of assembly, Duplicate,
   Convert in place, Write and load */
static PetscErrorCode Step(char letter, Mat aij, Mat *A)
{
  Mat         B;
  PetscViewer viewer;

  PetscFunctionBeginUser;
  if (letter == 'A' || letter == 'M' || letter == 'P')
    PetscCall(MatSetType(*A, letter == 'A' ? MATAIJ : letter == 'M' ? MATMICCSR : "mpimiccsr"));
  if (letter == 'O') PetscCall(MatSetFromOptions(*A));
  if (letter == 'R') PetscCall(MatSeqAIJSetPreallocation(*A, 21, NULL));
  if (letter == 'R') PetscCall(MatMPIAIJSetPreallocation(*A, 21, NULL, 21, NULL));
  if (letter == 'U') PetscCall(MatSetUp(*A));
  if (letter == 'V') PetscCall(Fill(*A, aij));
  if (letter == 'E') PetscCall(Assemble(*A));
  if (letter == 'C') PetscCall(MatConvert(*A, MATMICCSR, MAT_INPLACE_MATRIX, A));
  if (letter == 'D') {
    PetscCall(MatDuplicate(*A, MAT_COPY_VALUES, &B));
    PetscCall(MatDestroy(A));
    *A = B;
  }
  for (int reading = 0; letter == 'W' && reading < 2; reading++) {
    PetscCall(PetscViewerBinaryOpen(WORLD, "created.petsc", reading ? FILE_MODE_READ : FILE_MODE_WRITE, &viewer));
    PetscCall(reading ? MatLoad(*A, viewer) : MatView(aij, viewer));
    PetscCall(PetscViewerDestroy(&viewer));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckScripts(Mat aij)
{
  static const char mat[] = "-mat_type miccsr", seq[] = "-mat_seqaij_type seqaijmiccsr";
  static const struct {
    const char *options, *script;
  } table[] = {
      {"", "MRVE"},   {"", "MUVE"},   {"", "PRVE"},
      {"", "PUVE"},   {"", "ARMVE"},  {"", "AUMVE"},
      {"", "ARVME"},  {"", "MRVEM"},  {"", "MRAMVE"},
      {"", "MRVEAC"}, {"", "MRVED"},  {"", "ARVEC"},
      {"", "MW"},     {"", "ARVEM"},  {mat, "ORVE"},
      {mat, "OUVE"},  {mat, "AROVE"}, {mat, "AROUVE"},
      {mat, "OUOVE"}, {mat, "ORVEO"}, {mat, "ARVEO"},
      {mat, "OW"},    {seq, "ARVE"},  {seq, "OUVE"},
      {seq, "MRVE"},  {seq, "AW"},    {"-mat_seqaij_type seqaijperm", "MRVE"},
  };
  PetscInt local;
  Mat      A;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(aij, &local, NULL));
  for (int t = 0; t < COUNT(table); t++) {
    Case("script %s with '%s'", table[t].script, table[t].options);
    PetscCall(UseOptions("%s", table[t].options));
    PetscCall(MatCreate(WORLD, &A));
    PetscCall(MatSetSizes(A, local, local, ROWS, ROWS));
    for (const char *letter = table[t].script; *letter; letter++) PetscCall(Step(*letter, aij, &A));
    PetscCall(ExpectWorking(A, aij));
    PetscCall(MatDestroy(&A));
  }
  PetscCall(UseOptions("%s", ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckConversions(Mat aij)
{
  static const MatType types[] = {MATAIJ, MATMICCSR, MATBAIJ, MATSBAIJ, MATSELL, MATDENSE, MATAIJPERM};
  Mat                  A, B, C;

  PetscFunctionBeginUser;
  PetscCall(MatSetOption(aij, MAT_SYMMETRIC, PETSC_TRUE));
  for (int t = 0; t < COUNT(types); t++)
    for (int inPlace = 0; inPlace < 2 && !SkipsSELL(types[t]); inPlace++) {
      Case("to %s and back, %s", types[t], inPlace ? "in place" : "new");
      PetscCall(CreateOurs(aij, &A));
      PetscCall(ExpectWorking(A, aij));
      PetscCall(MatConvert(A, types[t], inPlace ? MAT_INPLACE_MATRIX : MAT_INITIAL_MATRIX, inPlace ? &A : &B));
      /* On several ranks ours has AIJ's name, and PETSc sees nothing to convert */
      Expect(IsOurs(inPlace ? A : B) == (t == 1 || (t == 0 && PetscGlobalSize > 1)), "the type is wrong");
      PetscCall(MatConvert(aij, types[t], MAT_INITIAL_MATRIX, &C));
      PetscCall(ExpectSameProducts(inPlace ? A : B, C));
      PetscCall(MatDestroy(&C));
      PetscCall(inPlace ? MatConvert(A, MATMICCSR, MAT_INPLACE_MATRIX, &A) : CreateOurs(B, &C));
      PetscCall(ExpectWorking(inPlace ? A : C, aij));
      if (!inPlace && t < 2) {
        PetscCall(MatZeroEntries(B));
        PetscCall(MatConvert(A, types[t], MAT_REUSE_MATRIX, &B));
        PetscCall(MatScale(C, 2));
        PetscCall(MatConvert(B, MATMICCSR, MAT_REUSE_MATRIX, &C));
        PetscCall(ExpectWorking(C, aij));
      }
      PetscCall(MatDestroy(&A));
      if (!inPlace) PetscCall(MatDestroy(&B));
      if (!inPlace) PetscCall(MatDestroy(&C));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A DM's matrix has a block size and a mapping, and gets a null space and a prefix */
static PetscErrorCode CheckAttachments(void)
{
  static const char *const ways[] = {"-dm_mat_type miccsr", "-mat_type miccsr", "conversion", "MatSetType"};
  DM                       grid;
  Mat                      A;
  MatNullSpace             given, kept[2];
  ISLocalToGlobalMapping   mapping;
  PetscInt                 bs;
  const char              *prefix;

  PetscFunctionBeginUser;
  for (int w = 0; w < COUNT(ways); w++) {
    Case("attachments survive %s", ways[w]);
    PetscCall(UseOptions("%s", w < 2 ? ways[w] : ""));
    PetscCall(DMDACreate1d(WORLD, DM_BOUNDARY_NONE, 30, 3, 1, NULL, &grid));
    PetscCall(DMSetFromOptions(grid));
    PetscCall(DMSetUp(grid));
    PetscCall(DMCreateMatrix(grid, &A));
    PetscCall(MatNullSpaceCreate(WORLD, PETSC_TRUE, 0, NULL, &given));
    PetscCall(MatSetNullSpace(A, given));
    PetscCall(MatSetNearNullSpace(A, given));
    if (w == 1) PetscCall(MatSetFromOptions(A));
    PetscCall(MatSetOptionsPrefix(A, "kept_"));
    if (w > 1) PetscCall(w == 2 ? MatConvert(A, MATMICCSR, MAT_INPLACE_MATRIX, &A) : MatSetType(A, MATMICCSR));
    PetscCall(MatGetNullSpace(A, &kept[0]));
    PetscCall(MatGetNearNullSpace(A, &kept[1]));
    PetscCall(MatGetLocalToGlobalMapping(A, &mapping, NULL));
    PetscCall(MatGetBlockSize(A, &bs));
    PetscCall(MatGetOptionsPrefix(A, &prefix));
    Expect(IsOurs(A) && kept[0] == given && kept[1] == given && mapping && bs == 3 && !strcmp(prefix, "kept_"),
           "something is lost");
    PetscCall(MatSetValueLocal(A, 4, 5, 1, INSERT_VALUES));
    PetscCall(Assemble(A));
    PetscCall(MatNullSpaceDestroy(&given));
    PetscCall(MatDestroy(&A));
    PetscCall(DMDestroy(&grid));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckPrefixes(Mat aij)
{
  Mat             A[2];
  MatMICCSRFormat format;
  MatMICCSRInfo   info;

  PetscFunctionBeginUser;
  Case("two prefixes keep two sets of options, also when a new pattern replaces the body");
  PetscCall(UseOptions("-a_mat_miccsr_format rows -b_mat_miccsr_format blocks"));
  for (int k = 0; k < 2; k++) {
    PetscCall(CreateOurs(aij, &A[k]));
    PetscCall(MatSetOptionsPrefix(A[k], k ? "b_" : "a_"));
  }
  for (int k = 0; k < 2; k++) {
    PetscCall(MatTranspose(A[k], MAT_INPLACE_MATRIX, &A[k]));
    PetscCall(ExpectWorking(A[k], aij));
    PetscCall(MatMICCSRGetInfo(A[k], &info));
    PetscCall(MatMICCSRGetFormat(A[k], &format));
    Expect(format == (k ? MAT_MICCSR_FORMAT_BLOCKS : MAT_MICCSR_FORMAT_ROWS) &&
               !info.tiles[MAT_MICCSR_FORMAT_BLOCKS] == !k,
           "matrix %d has other formats", k);
  }
  Case("a setter's value outlives a new body");
  PetscCall(MatMICCSRSetFormat(A[0], MAT_MICCSR_FORMAT_BLOCKS));
  PetscCall(MatTranspose(A[0], MAT_INPLACE_MATRIX, &A[0]));
  PetscCall(MatAXPY(A[0], 1, aij, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatMICCSRGetFormat(A[0], &format));
  Expect(format == MAT_MICCSR_FORMAT_BLOCKS, "the format is %d", (int)format);
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&A[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Types that are not ours, set on AIJ, must not notice that AIJ's constructors are wrapped */
static PetscErrorCode CheckOtherTypes(Mat aij)
{
  PetscLogDouble before, after;
  PetscInt       local;
  Mat            A;

  PetscFunctionBeginUser;
  Case("BAIJ after AIJ, where only rank 0 has set a value since the assembly");
  PetscCall(MatDuplicate(aij, MAT_COPY_VALUES, &A));
  if (!PetscGlobalRank) PetscCall(MatSetValue(A, 0, 0, 1, INSERT_VALUES));
  PetscCall(MatSetType(A, MATBAIJ));
  PetscCall(MatSetUp(A));
  PetscCall(Fill(A, aij));
  PetscCall(Assemble(A));
  PetscCall(ExpectSameProducts(A, aij));
  PetscCall(MatDestroy(&A));
  for (int filled = 0; filled < 2; filled++) {
    Case("BAIJ after AIJ %s holds none of its memory", filled ? "with values and options" : "that is preallocated");
    PetscCall(PetscMallocGetCurrentUsage(&before));
    PetscCall(MatCreateAIJ(WORLD, 20000, 20000, PETSC_DETERMINE, PETSC_DETERMINE, 30, NULL, 30, NULL, &A));
    if (filled) PetscCall(MatSetOption(A, MAT_IGNORE_ZERO_ENTRIES, PETSC_TRUE));
    if (filled) PetscCall(MatSetValue(A, 20000 * PetscGlobalRank, 0, 1, INSERT_VALUES));
    PetscCall(MatSetType(A, MATBAIJ));
    PetscCall(PetscMallocGetCurrentUsage(&after));
    if (before == 0) Skip("the count of memory, which needs -malloc_dump");
    Expect(after - before < 1e5, "it holds %.0f bytes", after - before);
    PetscCall(MatDestroy(&A));
  }
  Case("ours after preallocated AIJ has the same room");
  PetscInt *room;
  MatInfo   info[2];
  PetscCall(MatGetLocalSize(aij, &local, NULL));
  PetscCall(PetscMalloc1(local, &room));
  for (PetscInt i = 0; i < local; i++) room[i] = 1 + i % 5;
  PetscCall(MatCreateAIJ(WORLD, local, local, ROWS, ROWS, 0, room, 2, NULL, &A));
  for (int k = 0; k < 2; k++) {
    if (k) PetscCall(MatSetType(A, MATMICCSR));
    PetscCall(MatGetInfo(A, MAT_LOCAL, &info[k]));
  }
  Expect(info[1].nz_allocated == info[0].nz_allocated, "room for %.0f became %.0f", info[0].nz_allocated,
         info[1].nz_allocated);
  PetscCall(PetscFree(room));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCreation(void)
{
  Mat aij;

  PetscFunctionBeginUser;
  PetscCall(CreateSquare(Elastic, ROWS, &aij));
  PetscCall(CheckScripts(aij));
  PetscCall(CheckOtherTypes(aij));
  PetscCall(CheckConversions(aij));
  PetscCall(CheckAttachments());
  PetscCall(CheckPrefixes(aij));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}
