/* A seeded property: after any sequence of changes, a MICCSR matrix multiplies as its AIJ twin does */
#include "changes.h"

static const Shape starts[] = {
    {"constant stencil", ConstantStencil, 900, 900, false},
    {"symmetric stencil", SymmetricStencil, 2100, 2100, false},
    {"three unknowns a node", Elastic, 300, 300, false},
    {"graph", Graph, 400, 400, true},
    {"scattered", Scattered, 61, 61, false},
};

#define STEPS 12

/* Sequence s starts with change s, so that a short run has every change */
static PetscErrorCode RunSequence(PetscInt sequence, bool *failed)
{
  uint64_t     seed   = (uint64_t)sequence;
  const Shape *start  = &starts[Draw(&seed, COUNT(starts))];
  const int    format = (int)Draw(&seed, MAT_MICCSR_FORMAT_BLOCKS + 1), before = Failures();
  char         log[512] = "";
  Mat          twin[2];

  PetscFunctionBeginUser;
  PetscCall(
      UseOptions("-mat_miccsr_format %s", (const char *[]){"auto", "rows", "slices", "diagonals", "blocks"}[format]));
  PetscCall(CreateShape(WORLD, start, &twin[0]));
  PetscCall(MatShift(twin[0], 2));
  PetscCall(CreateOurs(twin[0], &twin[1]));
  PetscCall(ExpectSameProducts(twin[1], twin[0]));
  for (int step = 0; step < STEPS && !*failed; step++) {
    const Change *change = &changes[step ? (PetscInt)Draw(&seed, (uint64_t)changeCount) : sequence % changeCount];

    PetscCall(PetscStrlcat(log, step ? ", " : "", sizeof log));
    PetscCall(PetscStrlcat(log, change->name, sizeof log));
    Case("-first %d -sequences 1 (%s, format %d): %s", (int)sequence, start->name, format, log);
    for (int k = 0; k < 2; k++) {
      uint64_t same = seed;

      PetscCall(change->apply(&twin[k], &same));
      PetscCall(MatSetOption(twin[k], MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE));
    }
    Expect(IsOurs(twin[1]), "the type is lost");
    PetscCall(ExpectSameProducts(twin[1], twin[0]));
    *failed = Failures() > before;
  }
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&twin[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestTwins(void)
{
  PetscInt first = 0, sequences = 2 * changeCount;
  bool     failed = false;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-first", &first, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-sequences", &sequences, NULL));
  for (PetscInt s = first; s < first + sequences && !failed; s++) PetscCall(RunSequence(s, &failed));
  PetscFunctionReturn(PETSC_SUCCESS);
}
