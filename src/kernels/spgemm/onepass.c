#include "kernels/spgemm/onepass.h"
#include "kernels/simd/isa.h"
#include "kernels/spgemm/product.h"

#define MANY_ENTRIES 100000 /* from here on, the pages of rows that have been read are worth handing back */
#define RELEASES     16

static PetscInt Length(const MICSparse *A, PetscInt i)
{
  return i < A->rows ? A->start[i + 1] - A->start[i] : 0;
}

/* A row of the product of two factors is as long as each row that it adds up */
static PetscInt64 LeastEntries(const MICChain *c)
{
  PetscInt64 entries = 0;

  for (PetscInt i = 0; i < c->left.own.rows && !c->middle.own.start; i++) {
    PetscInt longest = 0;

    for (int part = 0; part < 2; part++) {
      const MICSparse *A = part ? &c->left.more : &c->left.own;

      for (PetscInt k = 0; k < Length(A, i); k++) {
        const PetscInt j = A->col[A->start[i] + k] + part * c->left.offset;

        longest = PetscMax(longest, Length(&c->right.own, j) + Length(&c->right.more, j));
      }
    }
    entries += longest;
  }
  return entries;
}

static double Longest(const MICSparse *A)
{
  PetscInt longest = 0;

  for (PetscInt i = 0; i < A->rows; i++) longest = PetscMax(longest, A->start[i + 1] - A->start[i]);
  return (double)longest;
}

/* The most columns in a row of each accumulator. The first has none in a product of two factors. */
static void Bound(const MICChain *c, size_t most[2])
{
  double columns = Longest(&c->left.own) + Longest(&c->left.more);

  if (c->middle.own.start)
    columns = fmin(columns * (Longest(&c->middle.own) + Longest(&c->middle.more)), (double)c->middle.cols);
  most[0] = c->middle.own.start ? (size_t)columns : 0;
  most[1] = (size_t)fmin(columns * (Longest(&c->right.own) + Longest(&c->right.more)) + Longest(&c->plus),
                         (double)c->right.cols);
}

static bool AccumulatorCreate(PetscInt cols, size_t most, MICAccumulator *a)
{
  const size_t room = most + 2 * MIC_LANES + 1;

  *a = (MICAccumulator){0, MICAllocateZeros(room, sizeof *a->col), MICAllocateZeros((size_t)cols + 1, sizeof *a->slot),
                        MICAllocateZeros(room * MIC_LANES, sizeof *a->val)};
  return a->col && a->slot && a->val;
}

typedef struct {
  const MICChain *chain;
  MICChainKernel *kernel;
  MICResult      *result;
  size_t          most[2];
} Pass;

static bool RunRows(void *context, MICWorker *me)
{
  const Pass    *pass    = context;
  MICResult     *result  = pass->result;
  MICAccumulator work[2] = {{0}};
  double         flops   = 0;
  bool           ok      = AccumulatorCreate(pass->chain->middle.cols, pass->most[0], &work[0]) &&
            AccumulatorCreate(pass->chain->right.cols, pass->most[1], &work[1]);

  for (PetscInt first, end; ok && MICTake(me, result->rows, MIC_PRODUCT_RUN, &first, &end);) {
    PetscInt64 entries = 0;

    if (__atomic_load_n(&result->entries, __ATOMIC_RELAXED) >= PETSC_MAX_INT) break;
    ok = pass->kernel(pass->chain, first, end, work, result->row, &result->run[first / MIC_PRODUCT_RUN], &flops);
    for (PetscInt i = first; i < end; i++) entries += result->row[i].length;
    __atomic_add_fetch(&result->entries, entries, __ATOMIC_RELAXED);
  }
  for (int k = 0; k < 2; k++) {
    MICFree(work[k].col);
    MICFree(work[k].slot);
    MICFree(work[k].val);
  }
#pragma omp atomic
  result->flops += flops;
  return ok;
}

bool MICChainMultiply(const MICChain *chain, const MICSettings *settings, MICResult *result)
{
  const PetscInt rows        = chain->left.own.rows;
  const bool     mayOverflow = (double)rows * (double)chain->right.cols >= (double)PETSC_MAX_INT;

  *result = (MICResult){rows, MICAllocateZeros((size_t)rows + 1, sizeof *result->row),
                        MICAllocateZeros((size_t)rows / MIC_PRODUCT_RUN + 1, sizeof *result->run), 0, 0};
  if (!result->row || !result->run) return false;
  const PetscInt64 least = mayOverflow ? LeastEntries(chain) : 0;

  if (least >= PETSC_MAX_INT) result->entries = least;
  Pass pass = {.chain = chain, .kernel = MICKernelsGet(settings->isa)->chain, .result = result};

  Bound(chain, pass.most);
  return MICTeamRun(MICProductThreads(&chain->left.own, settings->threads), RunRows, &pass);
}

void MICResultRelease(MICResult *result, PetscInt row)
{
  const PetscInt run = row / MIC_PRODUCT_RUN, every = result->rows / MIC_PRODUCT_RUN / RELEASES + 1;

  if ((row + 1) % MIC_PRODUCT_RUN) return;
  MICArenaFree(&result->run[run]);
  if (result->entries > MANY_ENTRIES && (run + 1) % every == 0) MICReleaseFreePages();
}

void MICResultFree(MICResult *result)
{
  for (PetscInt run = 0; result->run && run <= result->rows / MIC_PRODUCT_RUN; run++) MICArenaFree(&result->run[run]);
  MICFree(result->run);
  MICFree(result->row);
  *result = (MICResult){0};
}
