/* With all patterns known, both accumulators are dense, and no column is searched for or sorted */
#include "kernels/spgemm/replay.h"
#include "kernels/spgemm/onepass.h"
#include "kernels/spgemm/product.h"

#define AHEAD 6 /* rows between asking for one and needing it */

uint64_t MICChainHash(const MICChain *c)
{
  const MICSparse *part[] = {&c->middle.own, &c->middle.more, &c->right.own, &c->right.more, &c->plus};
  uint64_t         hash   = ((uint64_t)c->middle.cols << 32) + (uint64_t)c->right.cols;

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(part); k++) hash = MICSparseHash(part[k], false, hash);
  return hash;
}

bool MICIsWorthReplaying(const MICResult *result)
{
  PetscInt abreast = 0;

  for (PetscInt i = 1; i < result->rows; i++) abreast += result->row[i].col == result->row[i - 1].col;
  return result->entries < PETSC_MAX_INT && abreast < result->rows / 4;
}

typedef struct {
  const MICReplay *replay;
  const MICChain  *chain;
} Pass;

/* Counts the columns of row i of P^T A, and lists them if there is a list */
static size_t ListRow(const Pass *pass, PetscInt i, PetscInt seen[], PetscInt list[])
{
  const MICSparse  *left  = &pass->replay->left;
  const MICOperand *A     = &pass->chain->middle;
  size_t            count = 0;

  for (PetscInt m = left->start[i]; m < left->start[i + 1]; m++)
    for (int more = 0; more < 2; more++) {
      const MICSparse *block = more ? &A->more : &A->own;
      const PetscInt   row   = left->col[m];

      if (row >= block->rows) continue;
      for (PetscInt k = block->start[row], end = block->start[row + 1]; k < end; k++) {
        const PetscInt j = block->col[k] + more * A->offset;

        if (list && seen[j] != i + 1) list[count] = j;
        count += seen[j] != i + 1;
        seen[j] = i + 1;
      }
    }
  return count;
}

static bool AreEmpty(const MICSparse *A, const PetscInt *row, const PetscInt *end)
{
  while (row < end && (*row >= A->rows || A->start[*row] == A->start[*row + 1])) row++;
  return row == end;
}

static bool IsInner(const MICReplay *r, const MICChain *c, PetscInt i)
{
  return AreEmpty(&c->middle.more, r->left.col + r->left.start[i], r->left.col + r->left.start[i + 1]) &&
         AreEmpty(&c->right.more, r->col + r->start[i], r->col + r->start[i + 1]);
}

static bool ListRows(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Pass      *pass = context;
  const MICReplay *r    = pass->replay;
  PetscInt        *seen = MICAllocateZeros((size_t)pass->chain->middle.cols + 1, sizeof *seen);
  const bool       ok   = seen;

  for (PetscInt i = first; ok && i < end; i++) {
    const size_t count = ListRow(pass, i, seen, r->col ? r->col + r->start[i] : NULL);

    if (r->col) r->inner[i] = IsInner(r, pass->chain, i);
    else r->start[i + 1] = count;
  }
  MICFree(seen);
  return ok;
}

bool MICReplayCreate(MICChain *chain, MICResult *result, int threads, MICReplay *r)
{
  const MICSparse left = chain->left.own, *P = chain->transposed;
  const size_t    entries = (size_t)left.start[left.rows];
  Pass            pass    = {r, chain};

  *r              = (MICReplay){.patterns = MICChainHash(chain),
                                .left     = left,
                                .source   = MICAllocate(entries, sizeof *r->source),
                                .start    = MICAllocateZeros((size_t)left.rows + 1, sizeof *r->start),
                                .inner    = MICAllocate((size_t)left.rows, sizeof *r->inner),
                                .result   = *result};
  chain->left.own = (MICSparse){0};
  *result         = (MICResult){0};
  threads         = MICProductThreads(&left, threads);
  if (!r->source || !r->start || !r->inner || !MICDeal(threads, left.rows, MIC_EVEN_SHARES, ListRows, &pass))
    return false;
  for (PetscInt i = 0; i < left.rows; i++) {
    r->start[i + 1] += r->start[i];
    for (PetscInt m = left.start[i]; m < left.start[i + 1]; m++)
      r->source[m] = MICLowerBound(P->col, P->start[left.col[m]], P->start[left.col[m] + 1], i);
  }
  r->col = MICAllocate(r->start[left.rows], sizeof *r->col);
  return r->col && MICDeal(threads, left.rows, MIC_EVEN_SHARES, ListRows, &pass);
}

MIC_INLINE void AddBlockRow(MICSparse B, PetscInt row, PetscScalar a, PetscScalar *restrict sum)
{
  if (row >= B.rows) return;
  for (PetscInt k = B.start[row], end = B.start[row + 1]; k < end; k++) sum[B.col[k]] += a * B.val[k];
}

MIC_INLINE void AddRow(const MICOperand *B, PetscInt row, PetscScalar a, PetscScalar sum[], bool inner)
{
  AddBlockRow(B->own, row, a, sum);
  if (!inner) AddBlockRow(B->more, row, a, sum + B->offset);
}

MIC_INLINE void AskFor(MICSparse B, PetscInt soon, PetscInt later)
{
  const PetscInt first = B.start[PetscMin(soon, B.rows)];

  __builtin_prefetch(B.start + PetscMin(later, B.rows));
  __builtin_prefetch(B.col + first);
  __builtin_prefetch(B.val + first);
  __builtin_prefetch((const char *)(B.val + first) + MIC_LINE);
}

/* Both accumulators are zero between rows */
MIC_INLINE void RunRow(const MICReplay *r, const MICChain *c, PetscInt i, PetscScalar between[], PetscScalar sum[],
                       bool inner)
{
  const MICResultRow out  = r->result.row[i];
  const PetscInt     last = r->left.start[r->left.rows] - 1;
  const size_t       end  = r->start[r->left.rows] - 1;

  for (PetscInt m = r->left.start[i]; m < r->left.start[i + 1]; m++) {
    AskFor(c->middle.own, r->left.col[PetscMin(m + AHEAD, last)], r->left.col[PetscMin(m + 2 * AHEAD, last)]);
    AddRow(&c->middle, r->left.col[m], c->right.own.val[r->source[m]], between, inner);
  }
  for (size_t m = r->start[i]; m < r->start[i + 1]; m++) {
    AskFor(c->right.own, r->col[PetscMin(m + AHEAD, end)], r->col[PetscMin(m + (size_t)2 * AHEAD, end)]);
    AddRow(&c->right, r->col[m], between[r->col[m]], sum, inner);
    between[r->col[m]] = 0;
  }
  AddBlockRow(c->plus, i, 1, sum);
  for (PetscInt k = 0; k < out.length; k++) {
    out.val[k]      = sum[out.col[k]];
    sum[out.col[k]] = 0;
  }
}

static bool RunRows(void *context, MICWorker *me)
{
  const MICReplay replay  = *((const Pass *)context)->replay; /* copies, which the stores cannot change */
  const MICChain  chain   = *((const Pass *)context)->chain;
  PetscScalar    *between = MICAllocateZeros((size_t)chain.middle.cols + (size_t)chain.right.cols + 1, sizeof *between);

  if (!between) return false;
  for (PetscInt first, end; MICTake(me, replay.left.rows, MIC_PRODUCT_RUN, &first, &end);)
    for (PetscInt i = first; i < end; i++) {
      if (replay.inner[i]) RunRow(&replay, &chain, i, between, between + chain.middle.cols, true);
      else RunRow(&replay, &chain, i, between, between + chain.middle.cols, false);
    }
  MICFree(between);
  return true;
}

bool MICReplayRun(const MICReplay *replay, const MICChain *chain, int threads)
{
  return MICTeamRun(MICProductThreads(&replay->left, threads), RunRows, &(Pass){replay, chain});
}

void MICReplayFree(MICReplay *r)
{
  MICSparseFree(&r->left);
  MICFree(r->source);
  MICFree(r->start);
  MICFree(r->col);
  MICFree(r->inner);
  MICResultFree(&r->result);
  *r = (MICReplay){0};
}
