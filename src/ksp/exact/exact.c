/* All packages but one run on a copy that the first rank holds. For a small matrix that is also the faster way. */
#include "ksp/exact/exact.h"
#include "dist/room.h"
#include "kernels/base/hash.h"
#include "method/glance.h"

/* Before any forecast, a matrix of many more entries than this is taken to fill in at least so many times over. Else
   multigrid would often pay for a forecast that could only confirm it. */
#define LARGE       1e6
#define MODEST_FILL 4

/* The solves that a package is chosen for, if the values last. Packages differ threefold in a solve. */
#define LONG_RUN 100

#define FORECAST_PRODUCTS 25
#define FIRST_SLACK       40 /* twice MUMPS's default, which saddle points often exceed */
#define MOST_SLACK        10000

static MPI_Comm Comm(const MICExact *e)
{
  return PetscObjectComm((PetscObject)e->P);
}

static bool IsFirstRank(const MICExact *e)
{
  int rank;

  MPI_Comm_rank(Comm(e), &rank);
  return !rank;
}

static Mat Whole(const MICExact *e)
{
  Mat whole = e->aij;

  if (e->whole) return e->whole[0];
  (void)MatGetDiagonalBlock(e->aij, &whole); /* of a parallel type on one rank */
  return whole;
}

/* All that depends on the pattern */
static PetscErrorCode Forget(MICExact *e)
{
  PetscFunctionBegin;
  PetscCall(MICFactorDestroy(&e->factor));
  if (e->whole) PetscCall(MatDestroySubMatrices(1, &e->whole));
  PetscCall(ISDestroy(&e->all));
  PetscCall(ISDestroy(&e->order));
  PetscCall(VecScatterDestroy(&e->gather));
  PetscCall(VecDestroy(&e->b));
  PetscCall(VecDestroy(&e->x));
  e->whole    = NULL;
  e->analysed = e->facts.counted = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICExactDestroy(MICExact *e)
{
  PetscFunctionBegin;
  PetscCall(Forget(e));
  PetscCall(MatDestroy(&e->aij));
  *e = (MICExact){.only = e->only, .yields = e->yields};
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICExactSetMatrix(MICExact *e, Mat P, MICSize size)
{
  e->P = P;
  if (e->knowledge > MIC_BOUNDED) return;
  const double large = size.entries / (size.entries + LARGE);

  e->facts           = (MICFacts){.size = size, .fill = {size.entries * (0.5 + MODEST_FILL * large), 0}};
  e->facts.symmetric = e->facts.definite = e->facts.fullDiagonal = PETSC_TRUE;
  e->room[0] = e->room[1] = HUGE_VAL;
}

static bool Fits(const MICExact *e, MICPackage package, double bytes)
{
  return bytes <= e->room[package == MIC_SHARED_MUMPS];
}

static bool IsOpen(const MICExact *e, MICPackage package, const MICFacts *facts)
{
  return MICPackageExists(package) && !(e->failed >> package & 1) && MICPackageSuits(package, facts) &&
         (!e->only || !strcmp(e->only, MICPackageName(package)));
}

/* A forecast may be far too high, so until the analysis only that must fit. Returns MIC_PACKAGES if none does. */
static MICPackage Choose(const MICExact *e, double solves, MICQuote *best)
{
  MICPackage chosen = MIC_PACKAGES;
  MICFacts   facts  = e->facts;
  double     least  = HUGE_VAL;

  if (e->lasting) solves = fmax(solves, LONG_RUN);
  if (e->indefinite) facts.definite = PETSC_FALSE;
  MICFacts sure = facts;

  if (e->knowledge < MIC_ANALYSED) sure.fill = (MICFill){0};
  for (MICPackage p = MIC_OWN_LU; p < MIC_PACKAGES; p++) {
    MICQuote q = MICPackageQuote(p, &facts);

    if (!IsOpen(e, p, &sure) || !Fits(e, p, MICPackageQuote(p, &sure).bytes)) continue;
    if (e->analysed && e->factor.package == p) q.analysis = 0;
    else if (!facts.counted && p != MIC_SHARED_MUMPS) q.analysis += MICCountWork(facts.size);
    if (q.analysis + q.numeric + solves * q.solve >= least) continue;
    least  = q.analysis + q.numeric + solves * q.solve;
    chosen = p;
    *best  = q;
  }
  return chosen;
}

PetscBool MICExactQuote(const MICExact *e, double solves, MICQuote *quote)
{
  return (PetscBool)(e->P && Choose(e, solves, quote) != MIC_PACKAGES);
}

void MICExactExplain(const MICExact *e, char text[], size_t size)
{
  double needed = HUGE_VAL, room = 0;

  for (MICPackage p = MIC_OWN_LU; p < MIC_PACKAGES; p++) {
    const double bytes = MICPackageQuote(p, &e->facts).bytes;

    if (!IsOpen(e, p, &e->facts) || Fits(e, p, bytes) || bytes >= needed) continue;
    needed = bytes;
    room   = e->room[p == MIC_SHARED_MUMPS];
  }
  if (!e->P) (void)snprintf(text, size, "the matrix gives no entries");
  else if (needed < HUGE_VAL)
    (void)snprintf(text, size, "it needs about %.0f MB of memory, and there is room for %.0f", needed / 1e6,
                   room / 1e6);
  else (void)snprintf(text, size, "%s", e->obstacle[0] ? e->obstacle : "no package that is allowed suits the matrix");
}

/* Other solvers may be at work on the node's other ranks, so this one counts on the share of its own */
static PetscErrorCode FindRoom(MICExact *e)
{
  const double ours = fmin(1, e->facts.size.ranks / MICNodeRanks());

  PetscFunctionBegin;
  e->room[0] = IsFirstRank(e) ? fmin(MICProcessRoom(), ours * MICNodeRoom("")) : HUGE_VAL;
  e->room[1] = MICRankRoom();
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, e->room, 2, MPI_DOUBLE, MPI_MIN, Comm(e)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static uint64_t HashPattern(const MICRows *rows)
{
  uint64_t hash = 0;

  for (PetscInt i = 0; i < rows->local.rows; i++) {
    uint64_t row = (uint64_t)i;

    for (PetscInt k = rows->local.start[i]; k < rows->local.start[i + 1]; k++)
      row = row * 0x100000001b3u + (uint64_t)rows->local.col[k] + 1;
    hash += MICMix(row);
    if (!rows->remote.rows) continue;
    for (PetscInt k = rows->remote.start[i]; k < rows->remote.start[i + 1]; k++)
      hash += MICMix(row + (uint64_t)rows->ghost[rows->remote.col[k]] + 1);
  }
  return hash;
}

/* Brings the copies and the facts up to the matrix's values. An analysis stays if the pattern and the form have. */
static PetscErrorCode Read(MICExact *e)
{
  const PetscObject object = (PetscObject)e->P;
  const MICFacts    before = e->facts;
  int               same   = e->aij && e->id == object->id && e->state == object->state;
  PetscBool         aij;
  MICRows           rows;
  MatInfo           info;
  MICGlance         form;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &same, 1, MPI_INT, MPI_LAND, Comm(e)));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatDestroy(&e->aij));
  PetscCall(MICMatIsAIJ(e->P, &aij));
  if (aij) e->aij = e->P;
  PetscCall(aij ? PetscObjectReference(object) : MatConvert(e->P, MATAIJ, MAT_INITIAL_MATRIX, &e->aij));
  PetscCall(MICMatGetRows(e->aij, &rows));
  PetscCall(MICTakeGlance(&rows, &form));
  e->facts.symmetric    = (PetscBool)(form.hermitian && !PetscDefined(USE_COMPLEX));
  e->facts.definite     = (PetscBool)(form.hermitian && form.fullDiagonal && form.oneSign);
  e->facts.fullDiagonal = form.fullDiagonal;
  PetscCall(MatGetInfo(e->aij, MAT_GLOBAL_SUM, &info));
  e->facts.size.entries  = info.nz_used;
  const uint64_t pattern = HashPattern(&rows);

  same = pattern == e->pattern && e->id == object->id && e->facts.symmetric == before.symmetric;
  same = same && (aij || !e->whole); /* a gathered copy is refilled only from the matrix that gave it */
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &same, 1, MPI_INT, MPI_LAND, Comm(e)));
  if (!same) PetscCall(Forget(e));
  if (e->whole) PetscCall(MatCreateSubMatrices(e->aij, 1, &e->all, &e->all, MAT_REUSE_MATRIX, &e->whole));
  e->pattern = pattern;
  e->id      = object->id;
  e->state   = object->state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank sees its own block. Cutting a mesh into p parts leaves about the root of 1 / p of the flops. */
static PetscErrorCode Forecast(MICExact *e)
{
  MICFill *fill = &e->facts.fill;
  MICRows  rows;

  PetscFunctionBegin;
  PetscCall(MICMatGetRows(e->aij, &rows));
  MICCheckMemory(MICFillForecast(&rows.local, fill));
  double sum[2] = {fill->entries, fill->flops};

  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 2, MPI_DOUBLE, MPI_SUM, Comm(e)));
  *fill = (MICFill){sum[0], sum[1] * sqrt(e->facts.size.ranks)};
  PetscCall(PetscInfo(e->P, "By a forecast, the exact factor has %.3g entries and takes %.3g flops\n", fill->entries,
                      fill->flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Gather(MICExact *e)
{
  Vec like;

  PetscFunctionBegin;
  PetscCall(ISCreateStride(PETSC_COMM_SELF, IsFirstRank(e) ? e->aij->rmap->N : 0, 0, 1, &e->all));
  PetscCall(MatCreateSubMatrices(e->aij, 1, &e->all, &e->all, MAT_INITIAL_MATRIX, &e->whole));
  PetscCall(MatCreateVecs(e->aij, &like, NULL));
  PetscCall(VecScatterCreateToZero(like, &e->gather, &e->b));
  PetscCall(VecDuplicate(e->b, &e->x));
  PetscCall(VecDestroy(&like));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Count(MICExact *e, double *work)
{
  const PetscInt *old;
  MICRows         rows;
  IS              columns;

  PetscFunctionBegin;
  if (e->facts.size.ranks > 1) PetscCall(Gather(e));
  if (IsFirstRank(e)) {
    PetscCall(MatGetOrdering(Whole(e), PetscDefined(HAVE_SUITESPARSE) ? "amd" : MATORDERINGND, &e->order, &columns));
    PetscCall(ISDestroy(&columns));
    PetscCall(MICMatGetRows(Whole(e), &rows));
    PetscCall(ISGetIndices(e->order, &old));
    MICCheckMemory(MICFillCount(&rows.local, e->facts.symmetric, old, &e->facts.fill));
    PetscCall(ISRestoreIndices(e->order, &old));
  }
  PetscCallMPI(MPI_Bcast(&e->facts.fill, sizeof e->facts.fill, MPI_BYTE, 0, Comm(e)));
  e->facts.counted = PETSC_TRUE;
  PetscCall(PetscInfo(e->P, "By a count, the exact factor has %.3g entries and takes %.3g flops\n",
                      e->facts.fill.entries, e->facts.fill.flops));
  e->knowledge = MIC_ANALYSED;
  *work += MICCountWork(e->facts.size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tells the other ranks how the first has fared. They read its texts in their own copies of the obstacle. */
static PetscErrorCode Share(MICExact *e, MICPackage package)
{
  MICFactor *f    = &e->factor;
  MICFactor  told = *f;

  PetscFunctionBegin;
  if (IsFirstRank(e) && f->failure)
    (void)snprintf(e->obstacle, sizeof e->obstacle, "%s failed, since %s", MICPackageName(package), f->failure);
  PetscCallMPI(MPI_Bcast(&told, sizeof told, MPI_BYTE, 0, Comm(e)));
  if (told.failure) PetscCallMPI(MPI_Bcast(e->obstacle, sizeof e->obstacle, MPI_CHAR, 0, Comm(e)));
  told.F       = f->F;
  told.failure = told.failure ? e->obstacle : NULL;
  *f           = told;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICExactRelease(MICExact *e)
{
  e->analysed = PETSC_FALSE;
  return MICFactorDestroy(&e->factor);
}

static PetscErrorCode Drop(MICExact *e)
{
  PetscFunctionBegin;
  PetscCall(PetscInfo(e->P, "No exact factor: %s\n", e->obstacle));
  e->failed |= 1u << e->factor.package;
  PetscCall(MICExactRelease(e));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICExactReject(MICExact *e, const char why[])
{
  (void)snprintf(e->obstacle, sizeof e->obstacle, "%s failed, since %s", MICPackageName(e->factor.package), why);
  return Drop(e);
}

/* Leaves it analysed only if the package's own estimate fits */
static PetscErrorCode Analyse(MICExact *e, MICPackage package, PetscInt slack, double *work)
{
  const bool     shared = package == MIC_SHARED_MUMPS;
  const MICQuote quote  = MICPackageQuote(package, &e->facts);
  MICFactor     *f      = &e->factor;

  PetscFunctionBegin;
  PetscCall(MICFactorDestroy(f));
  if (shared || IsFirstRank(e))
    PetscCall(
        MICFactorAnalyse(f, package, shared ? e->aij : Whole(e), &e->facts, quote.ownOrder ? NULL : e->order, slack));
  PetscCall(Share(e, package));
  *work += quote.analysis;
  e->analysed = PETSC_TRUE;
  if (f->failure) PetscFunctionReturn(Drop(e));
  if (!e->facts.counted) e->facts.fill = f->fill;
  e->knowledge = MIC_ANALYSED;
  if (Fits(e, package, f->bytes)) PetscFunctionReturn(PETSC_SUCCESS);
  (void)snprintf(e->obstacle, sizeof e->obstacle, "%s needs %.0f MB of memory, and there is room for %.0f",
                 MICPackageName(package), f->bytes / 1e6, e->room[shared] / 1e6);
  PetscCall(Drop(e));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICExactExamine(MICExact *e, double solves, double *work)
{
  MICQuote quote;

  PetscFunctionBegin;
  PetscCall(FindRoom(e));
  if (!MICExactQuote(e, solves, &quote)) PetscFunctionReturn(PETSC_SUCCESS); /* not even a copy would fit */
  PetscCall(Read(e));
  if (e->knowledge == MIC_BOUNDED) {
    PetscCall(Forecast(e));
    e->knowledge = MIC_FORECAST;
    *work += FORECAST_PRODUCTS * MICProductWork(e->facts.size);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  const MICPackage package = Choose(e, solves, &quote);

  if (package == MIC_SHARED_MUMPS) PetscCall(Analyse(e, package, FIRST_SLACK, work));
  else if (package != MIC_PACKAGES) PetscCall(Count(e, work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compute(MICExact *e, MICPackage package, double *work)
{
  const bool shared = package == MIC_SHARED_MUMPS;

  PetscFunctionBegin;
  if (shared || IsFirstRank(e)) PetscCall(MICFactorCompute(&e->factor, shared ? e->aij : Whole(e)));
  PetscCall(Share(e, package));
  *work += MICPackageQuote(package, &e->facts).numeric;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New values take the place of the old factor, so the room is not looked at again */
PetscErrorCode MICExactCompute(MICExact *e, double solves, PetscBool *done, double *work)
{
  MICQuote quote;

  PetscFunctionBegin;
  *done = PETSC_FALSE;

  PetscCall(e->knowledge == MIC_BOUNDED ? MICExactExamine(e, solves, work) : Read(e));
  if (!e->analysed) PetscCall(FindRoom(e));
  MICPackage package = Choose(e, solves, &quote);

  if (package != MIC_PACKAGES && package != MIC_SHARED_MUMPS && !e->facts.counted) {
    PetscCall(Count(e, work));
    package = Choose(e, solves, &quote);
  }
  e->yielded = (PetscBool)(e->yields && package == MIC_OWN_LU);
  if (package == MIC_PACKAGES || e->yielded) PetscFunctionReturn(PETSC_SUCCESS);
  if (!e->analysed || e->factor.package != package) PetscCall(Analyse(e, package, FIRST_SLACK, work));
  if (e->analysed) PetscCall(Compute(e, package, work));
  /* MUMPS takes the memory that its analysis has foreseen, and fails if pivoting needs more */
  for (PetscInt slack = 5 * FIRST_SLACK; e->analysed && e->factor.cramped && slack < MOST_SLACK; slack *= 3) {
    PetscCall(Analyse(e, package, slack, work));
    if (e->analysed) PetscCall(Compute(e, package, work));
  }
  if (e->analysed && e->factor.failure) PetscCall(Drop(e));
  *done = e->analysed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICExactSolve(MICExact *e, PetscBool transpose, Vec b, Vec x)
{
  PetscFunctionBegin;
  if (!MICExactIsGathered(e)) PetscFunctionReturn(MICFactorSolve(&e->factor, transpose, b, x));
  PetscCall(VecScatterBegin(e->gather, b, e->b, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(e->gather, b, e->b, INSERT_VALUES, SCATTER_FORWARD));
  if (e->factor.F) PetscCall(MICFactorSolve(&e->factor, transpose, e->b, e->x));
  PetscCall(VecScatterBegin(e->gather, e->x, x, INSERT_VALUES, SCATTER_REVERSE));
  PetscCall(VecScatterEnd(e->gather, e->x, x, INSERT_VALUES, SCATTER_REVERSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
