/*
  The matrix proposes the constraints: rows without a diagonal, else those with the rarer sign there, else the smaller
  side that the signs of the links give. Where the program has fields, each of those then goes with most of its rows.
*/
#include <petscdm.h>

#include "method/saddle/fields.h"
#include "method/mirrors.h"
#include "method/saddle/constants.h"
#include "method/saddle/signs.h"

typedef enum { LONE, HOLLOW, POSITIVE, NEGATIVE, KINDS } Kind; /* of a row, by its diagonal */

static Kind Classify(const MICRows *rows, PetscInt i)
{
  const PetscScalar diagonal = MICSparseEntry(&rows->local, i, i);

  for (int remote = 0; remote < (rows->remote.rows ? 2 : 1); remote++) {
    const MICSparse *A = remote ? &rows->remote : &rows->local;

    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
      if (A->val[k] == 0 || (!remote && A->col[k] == i)) continue;
      if (PetscAbsScalar(diagonal) <= 8 / PETSC_MAX_REAL) return HOLLOW;
      return PetscRealPart(diagonal) > 0 ? POSITIVE : NEGATIVE;
    }
  }
  return LONE;
}

static PetscErrorCode CountRoles(PetscLayout layout, MICFields *f)
{
  PetscFunctionBegin;
  PetscCall(PetscArrayzero(f->rows, MIC_ROLES));
  for (PetscInt i = 0; i < layout->n; i++) f->rows[f->role[i]]++;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, f->rows, MIC_ROLES, MPIU_INT, MPI_SUM, layout->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProposeByLinks(const MICSystem *system, MICFields *f)
{
  bool *smaller;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(system->layout->n + 1, &smaller));
  PetscCall(MICTraceFields(system, smaller));
  for (PetscInt i = 0; i < system->layout->n; i++)
    if (f->role[i] != MIC_FIXED) f->role[i] = smaller[i] ? MIC_CONSTRAINT : MIC_PRIMARY;
  PetscCall(PetscFree(smaller));
  f->source = "the signs of the links";
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rows of one field may be negated at will. Those of a constraint differ from them in their links to the rest. */
static PetscErrorCode OpposesTheRest(const MICSystem *system, const MICRole role[], PetscBool *opposes)
{
  const MICSparse *A   = &system->rows.local;
  PetscReal        sum = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0, asked = 0; i < A->rows && asked < VOTERS; i++) {
    if (role[i] != MIC_CONSTRAINT) continue;
    asked++;
    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
      const PetscInt j = A->col[k];

      if (role[j] == MIC_PRIMARY)
        sum += MICKinship(MICInverseDiagonal(system, i) * A->val[k],
                          MICInverseDiagonal(system, j) * MICSparseEntry(A, j, i));
    }
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPIU_REAL, MPIU_SUM, system->layout->comm));
  *opposes = (PetscBool)(sum <= 0);

  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Propose(const MICSystem *system, MICFields *f)
{
  const PetscLayout layout       = system->layout;
  PetscInt          count[KINDS] = {0};
  Kind             *kind;
  PetscBool         opposes = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(layout->n + 1, &kind));
  for (PetscInt i = 0; i < layout->n; i++) {
    kind[i] = Classify(&system->rows, i);
    count[kind[i]]++;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, count, KINDS, MPIU_INT, MPI_SUM, layout->comm));
  const Kind usual = count[NEGATIVE] > count[POSITIVE] ? NEGATIVE : POSITIVE;

  for (PetscInt i = 0; i < layout->n; i++)
    f->role[i] = kind[i] == LONE ? MIC_FIXED : kind[i] == usual ? MIC_PRIMARY : MIC_CONSTRAINT;
  PetscCall(PetscFree(kind));
  f->sign   = usual == NEGATIVE ? -1 : 1;
  f->source = count[HOLLOW] ? "the zeros on the diagonal" : "the signs of the diagonal";
  if (!count[HOLLOW] && count[POSITIVE] && count[NEGATIVE]) PetscCall(OpposesTheRest(system, f->role, &opposes));
  if (!count[HOLLOW] && !opposes) PetscCall(ProposeByLinks(system, f));
  PetscCall(CountRoles(layout, f));
  if (!count[HOLLOW] && (double)f->rows[MIC_CONSTRAINT] > MOST_CONSTRAINED * (double)(layout->N - f->rows[MIC_FIXED]))
    f->source = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The program's own fields */
typedef struct {
  PetscInt count;
  IS      *is;
  Mat      nest; /* if they are its */
} Given;

static PetscErrorCode GivenDestroy(Given *given)
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < given->count; k++) PetscCall(ISDestroy(&given->is[k]));
  PetscCall(PetscFree(given->is));
  *given = (Given){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether there are several fields, which share out each rank's rows. A DM may belong to another matrix. */
static PetscErrorCode Covers(const Given *given, PetscLayout layout, PetscBool *covers)
{
  PetscInt rows = 0;
  int      fits = given->count > 1;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < given->count; k++) {
    PetscInt n, least, most;

    PetscCall(ISGetLocalSize(given->is[k], &n));
    PetscCall(ISGetMinMax(given->is[k], &least, &most));
    rows += n;
    if (n && (least < layout->rstart || most >= layout->rend)) fits = 0;
  }
  fits = fits && rows == layout->n;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &fits, 1, MPI_INT, MPI_LAND, layout->comm));
  *covers = (PetscBool)fits;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A nest's blocks, else a DM's fields, else the unknowns of a block */
static PetscErrorCode GivenCreate(Mat A, DM dm, Given *given)
{
  const PetscLayout layout = MICLiveLayout(A, A->rmap);
  PetscBool         nested, staggered, covers = PETSC_FALSE;

  PetscFunctionBegin;
  *given = (Given){0};
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATNEST, &nested));
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMSTAG, &staggered));
  if (nested) {
    PetscCall(MatNestGetSize(A, &given->count, NULL));
    PetscCall(PetscMalloc1(given->count, &given->is));
    PetscCall(MatNestGetISs(A, given->is, NULL));
    for (PetscInt k = 0; k < given->count; k++) PetscCall(PetscObjectReference((PetscObject)given->is[k]));
    given->nest = A;
  } else if (dm && !staggered) { /* one that is not set up refuses; so may DMSTAG, and leak */
    PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
    if (DMCreateFieldDecomposition(dm, &given->count, NULL, &given->is, NULL)) *given = (Given){0};
    PetscCall(PetscPopErrorHandler());
  }
  PetscCall(Covers(given, layout, &covers));
  if (covers) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GivenDestroy(given));
  PetscCall(MatGetBlockSize(A, &given->count));
  PetscCall(PetscMalloc1(given->count, &given->is));
  for (PetscInt k = 0; k < given->count; k++)
    PetscCall(ISCreateStride(layout->comm, layout->n / given->count, layout->rstart + k, given->count, &given->is[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives a field's rows one role: that which most of them have, unless it is imposed */
static PetscErrorCode Align(PetscLayout layout, IS is, PetscBool imposed, MICFields *f, MICRole *role)
{
  const PetscInt *row;
  PetscInt        n, lead = 0;

  PetscFunctionBegin;
  PetscCall(ISGetLocalSize(is, &n));
  PetscCall(ISGetIndices(is, &row));
  for (PetscInt k = 0; k < n; k++)
    lead += (f->role[row[k] - layout->rstart] == MIC_CONSTRAINT) - (f->role[row[k] - layout->rstart] == MIC_PRIMARY);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &lead, 1, MPIU_INT, MPI_SUM, layout->comm));
  *role = imposed || lead > 0 ? MIC_CONSTRAINT : MIC_PRIMARY;
  for (PetscInt k = 0; k < n; k++) {
    MICRole *own = &f->role[row[k] - layout->rstart];

    if (*own != MIC_FIXED || *role == MIC_PRIMARY) *own = *role;
  }
  PetscCall(ISRestoreIndices(is, &row));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As PCFIELDSPLIT finds them. They fit only a field whose rows are in their order. */
static PetscErrorCode TakeNodesAndModes(const Given *given, PetscInt k, MICFields *f)
{
  PetscObject modes;
  PetscBool   sorted;
  Mat         block = NULL;

  PetscFunctionBegin;
  PetscCall(ISSorted(given->is[k], &sorted));
  int all = sorted;

  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, PetscObjectComm((PetscObject)given->is[k])));
  if (!all) PetscFunctionReturn(PETSC_SUCCESS);
  if (given->nest) PetscCall(MatNestGetSubMat(given->nest, k, k, &block));
  PetscCall(block ? MatGetBlockSize(block, &f->node) : ISGetBlockSize(given->is[k], &f->node));
  PetscCall(PetscObjectQuery((PetscObject)given->is[k], "nearnullspace", &modes));
  f->modes = modes || !block ? (MatNullSpace)modes : block->nearnullsp;
  PetscCall(PetscObjectReference((PetscObject)f->modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Says whether the program's fields have made a split. If not, the matrix's proposal stands. */
static PetscErrorCode Follow(PetscLayout layout, const Given *given, PetscBool insist, MICFields *f,
                             PetscBool *followed)
{
  const PetscBool proposed  = (PetscBool)(f->source && f->rows[MIC_CONSTRAINT]);
  MICFields       aligned   = {.source = "the program's fields", .sign = f->sign, .node = 1};
  PetscInt        primaries = 0, primary = 0;
  MICRole         role = MIC_PRIMARY;

  PetscFunctionBegin;
  *followed = PETSC_FALSE;
  if (given->count < 2 || !(proposed || insist)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(layout->n + 1, &aligned.role));
  for (PetscInt i = 0; i < layout->n; i++)
    aligned.role[i] = proposed || f->role[i] == MIC_FIXED ? f->role[i] : MIC_PRIMARY;
  for (PetscInt k = 0; k < given->count; k++) {
    PetscCall(Align(layout, given->is[k], (PetscBool)(!proposed && k == given->count - 1), &aligned, &role));
    if (role != MIC_PRIMARY) continue;
    primaries++;
    primary = k;
  }
  PetscCall(CountRoles(layout, &aligned));
  *followed = (PetscBool)(primaries && aligned.rows[MIC_CONSTRAINT]);
  if (*followed && primaries == 1) PetscCall(TakeNodesAndModes(given, primary, &aligned));
  PetscCall(MICFieldsDestroy(*followed ? f : &aligned));
  if (*followed) *f = aligned;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The end of the run of rows that are stored with the pattern of this one, and how many of them have each role */
static PetscInt FindTwins(const MICRows *A, const MICRole role[], PetscInt i, int count[MIC_ROLES])
{
  memset(count, 0, MIC_ROLES * sizeof *count);
  count[role[i]]++;
  while (i + 1 < A->local.rows && MICSparseRowsAlike(&A->local, i) &&
         (!A->remote.rows || MICSparseRowsAlike(&A->remote, i)))
    count[role[++i]]++;
  return i + 1;
}

/* A fixed velocity must keep its place in a node, and a fixed pressure must not take one. Twins tell which it is. */
static PetscErrorCode CompleteNodes(const MICRows *A, MICFields *f)
{
  PetscInt votes[LARGEST_NODE + 1] = {0};
  int      count[MIC_ROLES], node = 1;

  PetscFunctionBegin;
  for (PetscInt i = 0, end; i < A->local.rows; i = end) {
    end = FindTwins(A, f->role, i, count);
    if (!count[MIC_FIXED] && count[MIC_PRIMARY] <= LARGEST_NODE) votes[count[MIC_PRIMARY]]++;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, votes, LARGEST_NODE + 1, MPIU_INT, MPI_SUM, A->rowLayout->comm));
  for (int size = 2; size <= LARGEST_NODE; size++)
    if (votes[size] > votes[node]) node = size;
  for (PetscInt i = 0, end; i < A->local.rows; i = end) {
    end = f->role[i] == MIC_CONSTRAINT ? i + 1 : FindTwins(A, f->role, i, count);
    for (PetscInt r = i; r < end; r++) {
      const bool bare = MICRowsCount(A, r, r + 1) <= 1; /* so it has no twins to tell */

      if (f->role[r] != MIC_FIXED || !(bare || count[MIC_PRIMARY] % node)) continue;
      f->role[r] = MIC_PRIMARY;
      count[MIC_PRIMARY]++;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A fixed row of the other sign would make a definite field look indefinite */
static PetscErrorCode ExpelOtherSign(const MICRows *A, MICFields *f)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < A->local.rows; i++) {
    if (f->role[i] != MIC_PRIMARY || f->sign * PetscRealPart(MICSparseEntry(&A->local, i, i)) >= 0) continue;
    if (Classify(A, i) == LONE) f->role[i] = MIC_FIXED;
  }
  PetscCall(CountRoles(A->rowLayout, f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICFieldsCreate(const MICSystem *system, const MICHints *hints, PetscBool insist, MICFields *f)
{
  Given     given;
  PetscBool followed;

  PetscFunctionBegin;
  *f = (MICFields){.node = 1};
  PetscCall(PetscMalloc1(system->layout->n + 1, &f->role));
  PetscCall(Propose(system, f));
  PetscCall(GivenCreate(hints->mat, hints->dm, &given));
  PetscCall(Follow(system->layout, &given, insist, f, &followed));
  PetscCall(GivenDestroy(&given));
  if (!f->rows[MIC_PRIMARY] || !f->rows[MIC_CONSTRAINT]) f->source = NULL;
  if (f->source && !followed && f->rows[MIC_FIXED]) PetscCall(CompleteNodes(&system->rows, f));
  if (f->source) PetscCall(ExpelOtherSign(&system->rows, f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICFieldsDestroy(MICFields *f)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(f->role));
  PetscCall(MatNullSpaceDestroy(&f->modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
