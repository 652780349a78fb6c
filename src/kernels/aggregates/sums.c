/* One thread sums each aggregate, in the order of its rows, so any team gives the same bits */
#include "kernels/aggregates/sums.h"
#include "kernels/base/rank.h"
#include "kernels/base/schedule.h"
#include "kernels/base/team.h"
#include "kernels/simd/isa.h"

#define AHEAD 16 /* rows that are prefetched */

/* One aggregate's row in the making. A mesh's rows touch only a band of the two long arrays, which stays in cache. */
typedef struct {
  PetscInt    *col, count; /* the distinct columns, as they have turned up */
  PetscInt    *seen, mark; /* the first holds the second for each of those */
  PetscScalar *sum;        /* by column, and zero between rows */
  PetscInt     own;
  PetscScalar  inner; /* on a lattice, the sum of that column */
} Row;

typedef struct {
  const MICAggregatedBlock *block;
  const MICSparse          *members;
  MICSumOptions             options;
  PetscInt                 *bound, longest; /* the entries of A before each aggregate, and the most in one */
  MICSparse                 sums, blocks;   /* with an entry for each pair of aggregates, and with a block */
} Job;

static bool RowCreate(const Job *job, Row *row)
{
  *row = (Row){.col  = MICAllocateZeros((size_t)job->longest + MIC_RANKED + 1, sizeof *row->col),
               .seen = MICAllocateZeros((size_t)job->options.aggregates + 1, sizeof *row->seen),
               .sum  = MICAllocateZeros((size_t)job->options.aggregates + 1, sizeof *row->sum)};
  return row->col && row->seen && row->sum;
}

static void RowFree(Row *row)
{
  MICFree(row->col);
  MICFree(row->seen);
  MICFree(row->sum);
}

/* No branch depends on whether the column is new, as that cannot be predicted */
MIC_INLINE void Note(Row *row, PetscInt column)
{
  row->col[row->count] = column;
  row->count += row->seen[column] != row->mark;
  row->seen[column] = row->mark;
}

MIC_INLINE void Add(Row *row, PetscInt column, PetscScalar value)
{
  row->sum[column] += value;
  Note(row, column);
}

MIC_INLINE void Emit(Row row, bool unsorted, PetscInt *restrict col, PetscScalar *restrict val)
{
  const bool ranked = !unsorted && row.count <= MIC_FEW_KEYS;
  PetscInt   rank[MIC_FEW_KEYS + MIC_RANKED];

  if (ranked) MICRank(row.count, row.col, rank);
  else if (!unsorted) qsort(row.col, (size_t)row.count, sizeof *col, MICCompareIndices);
  for (PetscInt k = 0; k < row.count; k++) {
    const PetscInt column = row.col[k], to = ranked ? rank[k] : k;

    col[to]         = column;
    val[to]         = row.sum[column];
    row.sum[column] = 0;
  }
}

MIC_INLINE void AddRow(const MICAggregatedBlock *block, PetscInt i, Row *row)
{
  const PetscInt    *col = block->csr.col, *aggregate = block->aggregate;
  const PetscScalar *val = block->csr.val;

  for (PetscInt k = block->csr.start[i], end = block->csr.start[i + 1]; k < end; k++)
    if (aggregate[col[k]] >= 0) Add(row, aggregate[col[k]], val[k]);
}

/* On a lattice the branches can be predicted. They spare most stores, and keep the aggregate's own sum in a register.
 */
MIC_INLINE void AddRegularRow(const MICAggregatedBlock *block, PetscInt i, Row *row)
{
  const PetscInt    *col = block->csr.col, *aggregate = block->aggregate;
  const PetscScalar *val = block->csr.val;

  for (PetscInt k = block->csr.start[i], end = block->csr.start[i + 1]; k < end; k++) {
    const PetscInt column = aggregate[col[k]];

    if (column == row->own) row->inner += val[k];
    else if (column >= 0) {
      row->sum[column] += val[k];
      if (row->seen[column] != row->mark) Note(row, column);
    }
  }
}

MIC_INLINE void NoteRow(const MICAggregatedBlock *block, PetscInt i, Row *row)
{
  const PetscInt *col = block->csr.col, *aggregate = block->aggregate;

  for (PetscInt k = block->csr.start[i], end = block->csr.start[i + 1]; k < end; k++)
    if (aggregate[col[k]] >= 0) Note(row, aggregate[col[k]]);
}

/* The columns of a node come in a run, and share their aggregate */
MIC_INLINE void AddModuli(const MICAggregatedBlock *block, PetscInt i, Row *row)
{
  const PetscInt *col = block->csr.col;

  for (PetscInt k = block->csr.start[i], end = block->csr.start[i + 1]; k < end;) {
    const PetscInt aggregate = block->aggregate[col[k]];
    PetscReal      sum       = 0;

    for (; k < end && block->aggregate[col[k]] == aggregate; k++) sum += PetscAbsScalar(block->csr.val[k]);
    if (aggregate >= 0) Add(row, aggregate, -sum);
  }
}

/* With modes, only the pattern is wanted */
typedef enum { VALUES, REGULAR_VALUES, MODULI, PATTERN } Summand;

/* The later rows of a node add nothing to a pattern */
MIC_INLINE void AddMember(const MICAggregatedBlock *block, Summand summand, PetscInt i, bool follows, Row *row)
{
  if (summand == VALUES) AddRow(block, i, row);
  else if (summand == REGULAR_VALUES) AddRegularRow(block, i, row);
  else if (summand == MODULI) AddModuli(block, i, row);
  else if (!follows || !MICSparseRowsAlike(&block->csr, i - 1)) NoteRow(block, i, row);
}

/* A thread writes from its first aggregate's bound on, and leaves the rows' lengths in the starts. It works on copies,
   which stay in registers. */
MIC_INLINE void SumShare(const Job *job, Summand summand, PetscInt first, PetscInt end, Row row)
{
  const MICAggregatedBlock local = job->block[0], remote = job->block[1];
  const PetscInt          *start = job->members->start, *member = job->members->col;
  const PetscInt           last = start[job->members->rows] - 1;
  PetscInt                 at   = job->bound[first];

  for (PetscInt l = first; l < end; l++) {
    const bool hasRows = start[l] < start[l + 1];

    row.mark  = l + 1;
    row.count = 0;
    row.own   = hasRows ? local.aggregate[member[start[l]]] : -1;
    row.inner = 0;
    for (PetscInt m = start[l], stop = start[l + 1]; m < stop; m++) {
      const bool follows = summand == PATTERN && m > start[l] && member[m - 1] + 1 == member[m];

      __builtin_prefetch(local.csr.start + member[PetscMin(m + 2 * AHEAD, last)]);
      MICSparsePrefetchRow(&local.csr, member[PetscMin(m + AHEAD, last)]);
      AddMember(&local, summand, member[m], follows, &row);
      if (remote.csr.rows) AddMember(&remote, summand, member[m], follows, &row);
    }
    if (summand == REGULAR_VALUES && hasRows) Add(&row, row.own, row.inner);
    Emit(row, job->options.unsorted, job->sums.col + at, job->sums.val + at);
    job->sums.start[l + 1] = row.count;
    at += row.count;
  }
}

static bool SumEntries(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Job *job = context;
  Row        row;
  const bool ok = RowCreate(job, &row);

  if (ok) {
    if (job->options.moduli) SumShare(job, MODULI, first, end, row);
    else if (job->block->modes) SumShare(job, PATTERN, first, end, row);
    else if (job->options.regular) SumShare(job, REGULAR_VALUES, first, end, row);
    else SumShare(job, VALUES, first, end, row);
  }
  RowFree(&row);
  return ok;
}

static void CloseGaps(const Job *job, const MICSchedule *schedule)
{
  PetscInt *start = job->sums.start;

  start[0] = 0;
  for (PetscInt l = 0; l < job->sums.rows; l++) start[l + 1] += start[l];
  for (int thread = 1; thread < schedule->threads; thread++) {
    const PetscInt from = job->bound[schedule->first[thread]], to = start[schedule->first[thread]];
    const size_t   count = (size_t)(start[schedule->first[thread + 1]] - to);

    memmove(job->sums.col + to, job->sums.col + from, count * sizeof *job->sums.col);
    memmove(job->sums.val + to, job->sums.val + from, count * sizeof *job->sums.val);
  }
}

static bool SumBlocks(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Job *job  = context;
  PetscInt   most = 0;

  for (PetscInt l = first; l < end; l++) most = PetscMax(most, job->sums.start[l + 1] - job->sums.start[l]);
  const MICBlockSums sums = {.block    = job->block,
                             .members  = job->members,
                             .width    = job->options.width,
                             .pattern  = job->sums,
                             .result   = job->blocks,
                             .position = MICAllocateZeros((size_t)job->options.aggregates + 1, sizeof *sums.position),
                             .work =
                                 MICAllocate((size_t)most * (size_t)job->options.width * MIC_LANES, sizeof *sums.work)};
  const bool         ok   = sums.position && sums.work;

  if (ok) MICKernelsGet(job->options.isa)->sumBlocks(&sums, first, end);
  MICFree(sums.position);
  MICFree(sums.work);
  return ok;
}

static bool AllocateBlocks(Job *job)
{
  const int      width = job->options.width;
  const PetscInt rows  = job->sums.rows * width;

  if ((double)job->sums.start[job->sums.rows] * width * width >= (double)PETSC_MAX_INT) return false;
  PetscInt *start = MICAllocateZeros((size_t)rows + 1, sizeof *start);
  job->blocks     = (MICSparse){.rows = rows, .start = start};
  if (!start) return false;
  for (PetscInt r = 0; r < rows; r++)
    start[r + 1] = start[r] + (job->sums.start[r / width + 1] - job->sums.start[r / width]) * width;
  return MICSparseAllocateEntries(&job->blocks);
}

static bool CountEntries(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Job       *job     = context;
  const MICSparse *members = job->members;

  for (PetscInt l = first; l < end; l++) {
    PetscInt entries = 0;

    for (const MICAggregatedBlock *block = job->block; block < job->block + 2 && block->csr.rows; block++)
      for (PetscInt m = members->start[l]; m < members->start[l + 1]; m++)
        entries += block->csr.start[members->col[m] + 1] - block->csr.start[members->col[m]];
    job->bound[l + 1] = entries;
  }
  return true;
}

static void FindBounds(Job *job)
{
  const MICSparse *members = job->members;

  MICDeal(MICThreadsFor(job->options.threads, 6.0 * (double)members->cols), members->rows, MIC_EVEN_SHARES,
          CountEntries, job);
  job->bound[0] = 0;
  for (PetscInt l = 0; l < members->rows; l++) {
    job->longest = PetscMax(job->longest, job->bound[l + 1]);
    job->bound[l + 1] += job->bound[l];
  }
}

static double Cost(const void *context, int l)
{
  const Job *job = context;

  return 6.0 * (double)(job->bound[l + 1] - job->bound[l]);
}

/* The sums get room for all of A's entries, whose pages cost nothing where they stay untouched */
bool MICSumAggregates(const MICAggregatedBlock block[2], const MICSparse *members, MICSumOptions options,
                      MICSparse *result)
{
  const size_t aggregates = (size_t)members->rows;
  Job          job        = {
                      .block = block, .members = members, .options = options, .bound = MICAllocate(aggregates + 1, sizeof(PetscInt))};
  MICSchedule schedule = {0};

  if (!job.bound) return false;
  FindBounds(&job);
  job.sums = (MICSparse){members->rows, 0, MICAllocate(aggregates + 1, sizeof(PetscInt)),
                         MICAllocate((size_t)job.bound[aggregates], sizeof(PetscInt)),
                         MICAllocate((size_t)job.bound[aggregates], sizeof(PetscScalar))};
  bool ok  = job.sums.start && job.sums.col && job.sums.val &&
            MICScheduleCreate(options.threads, (int)aggregates, Cost, &job, &schedule);
  ok = ok && MICScheduleRun(&schedule, SumEntries, &job);
  if (ok) CloseGaps(&job, &schedule);
  if (ok && block->modes) {
    ok = AllocateBlocks(&job) && MICScheduleRun(&schedule, SumBlocks, &job);
    MICSparseFree(&job.sums);
    job.sums = job.blocks;
  }
  *result = job.sums;
  if (!ok) MICSparseFree(result);
  MICScheduleFree(&schedule);
  MICFree(job.bound);
  return ok;
}
