/* One thread sums each aggregate, in the order of its rows, so any team gives the same bits */
#include "kernels/aggregates/sums.h"
#include "kernels/base/rank.h"
#include "kernels/base/schedule.h"

#define LEAST_BITS 11 /* of the table: collisions are rare, and it still leaves room in L1 */
#define AHEAD      16 /* rows that are prefetched */
#define SHORT_ROW  64 /* up to this length, counting the smaller columns sorts faster than comparing them in turn */

/* The distinct columns of one aggregate's row. Places count on from row to row, so the table is never cleared. */
typedef struct {
  PetscInt    *place, *col, base, count;
  PetscScalar *val;
  int          bits;
} Row;

typedef struct {
  const MICAggregatedBlock *block;
  const MICSparse          *members;
  MICSumOptions             options;
  PetscInt                 *bound, longest; /* the entries of A before each aggregate, and the most in one */
  MICSparse                 sums, blocks;   /* with an entry for each pair of aggregates, and with a block */
} Job;

static bool RowCreate(PetscInt longest, int width, Row *row)
{
  *row = (Row){.base = 1, .bits = LEAST_BITS};
  while (((PetscInt64)1 << row->bits) < 2 * (PetscInt64)longest) row->bits++;
  row->place = MICAllocateZeros((size_t)1 << row->bits, sizeof *row->place);
  row->col   = MICAllocateZeros((size_t)longest + 1, sizeof *row->col);
  row->val   = MICAllocateZeros(((size_t)longest + 1) * (size_t)width, sizeof *row->val);
  return row->place && row->col && row->val;
}

static void RowFree(Row *row)
{
  MICFree(row->place);
  MICFree(row->col);
  MICFree(row->val);
}

MIC_INLINE void RowClear(Row *row)
{
  row->base += row->count;
  row->count = 0;
}

/* The position of a column, which is appended if it is new. No branch depends on that, as it cannot be predicted. */
MIC_INLINE PetscInt Find(Row *row, PetscInt column)
{
  const uint64_t mask = ((uint64_t)1 << row->bits) - 1;

  row->col[row->count] = column;
  for (uint64_t key = (uint64_t)column * 0x9e3779b97f4a7c15u >> (64 - row->bits);; key = (key + 1) & mask) {
    const PetscInt at = (PetscInt)PetscMin((size_t)(row->place[key] - row->base), (size_t)row->count);

    if (__builtin_expect(row->col[at] != column, 0)) continue;
    row->place[key] = row->base + at;
    row->count += at == row->count;
    return at;
  }
}

MIC_INLINE void Emit(Row row, bool unsorted, PetscInt *restrict col, PetscScalar *restrict val)
{
  if (unsorted || row.count > SHORT_ROW) memcpy(col, row.col, (size_t)row.count * sizeof *col);
  if (unsorted) memcpy(val, row.val, (size_t)row.count * sizeof *val);
  else if (row.count > SHORT_ROW) {
    qsort(col, (size_t)row.count, sizeof *col, MICCompareIndices);
    for (PetscInt k = 0; k < row.count; k++) val[k] = row.val[Find(&row, col[k])];
  } else
    for (PetscInt k = 0; k < row.count; k++) {
      PetscInt smaller = 0;

      for (PetscInt other = 0; other < row.count; other++) smaller += row.col[other] < row.col[k];
      col[smaller] = row.col[k];
      val[smaller] = row.val[k];
    }
  memset(row.val, 0, (size_t)row.count * sizeof *row.val);
}

MIC_INLINE void AddRow(const MICAggregatedBlock *block, PetscInt i, Row *row)
{
  const PetscInt    *col = block->csr.col, *aggregate = block->aggregate;
  const PetscScalar *val = block->csr.val;

  for (PetscInt k = block->csr.start[i], end = block->csr.start[i + 1]; k < end; k++)
    if (aggregate[col[k]] >= 0) row->val[Find(row, aggregate[col[k]])] += val[k];
}

/* The columns of a node come in a run, and share their aggregate */
MIC_INLINE void AddModuli(const MICAggregatedBlock *block, PetscInt i, Row *row)
{
  const PetscInt *col = block->csr.col;

  for (PetscInt k = block->csr.start[i], end = block->csr.start[i + 1]; k < end;) {
    const PetscInt aggregate = block->aggregate[col[k]];
    PetscReal      sum       = 0;

    for (; k < end && block->aggregate[col[k]] == aggregate; k++) sum += PetscAbsScalar(block->csr.val[k]);
    if (aggregate >= 0) row->val[Find(row, aggregate)] -= sum;
  }
}

/* With modes, only the pattern is wanted, to which the later rows of a node add nothing */
MIC_INLINE void AddMember(const Job *job, PetscInt i, bool follows, Row *row)
{
  for (const MICAggregatedBlock *block = job->block; block < job->block + 2 && block->csr.rows; block++) {
    if (job->options.moduli) AddModuli(block, i, row);
    else if (!job->block->modes || !follows || !MICSparseRowsAlike(&block->csr, i - 1)) AddRow(block, i, row);
  }
}

/* A member's start, and in time its row */
MIC_INLINE void Prefetch(const Job *job, PetscInt m)
{
  const MICSparse *members = job->members;
  const PetscInt   last    = members->start[members->rows] - 1;

  __builtin_prefetch(job->block->csr.start + members->col[PetscMin(m + 2 * AHEAD, last)]);
  MICSparsePrefetchRow(&job->block->csr, members->col[PetscMin(m + AHEAD, last)]);
}

/* A thread writes from its first aggregate's bound on, and leaves the rows' lengths in the starts */
static bool SumEntries(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Job       *job     = context;
  const MICSparse *members = job->members;
  PetscInt         at      = job->bound[first];
  Row              created;
  const bool       ok  = RowCreate(job->longest, 1, &created);
  Row              row = created; /* a copy whose address stays here, and which so stays in registers */

  for (PetscInt l = first; ok && l < end; l++) {
    for (PetscInt m = members->start[l]; m < members->start[l + 1]; m++) {
      Prefetch(job, m);
      AddMember(job, members->col[m], m > members->start[l] && members->col[m - 1] + 1 == members->col[m], &row);
    }
    Emit(row, job->options.unsorted, job->sums.col + at, job->sums.val + at);
    job->sums.start[l + 1] = row.count;
    at += row.count;
    RowClear(&row);
  }
  RowFree(&created);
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

/* The positions that a row of A P has met */
typedef struct {
  bool     *is;
  PetscInt *at, count;
} Touched;

/* Adds row i of A P to the row, in runs of entries that share an aggregate */
MIC_INLINE void AddModes(const MICAggregatedBlock *block, PetscInt i, int width, Row *row, Touched *touched)
{
  const PetscInt *col = block->csr.col;

  for (PetscInt k = block->csr.start[i], end = block->csr.start[i + 1]; k < end;) {
    const PetscInt aggregate = block->aggregate[col[k]];
    PetscScalar    sum[MIC_MOST_MODES];

    for (int c = 0; c < width; c++) sum[c] = 0;
    for (; k < end && block->aggregate[col[k]] == aggregate; k++)
      for (int c = 0; c < width; c++) sum[c] += block->csr.val[k] * block->modes[(size_t)col[k] * width + c];
    if (aggregate < 0) continue;
    const PetscInt at = Find(row, aggregate);
    for (int c = 0; c < width; c++) row->val[at * width + c] += sum[c];
    touched->at[touched->count] = at;
    touched->count += !touched->is[at];
    touched->is[at] = true;
  }
}

MIC_INLINE void SumBlocksOfAggregate(const Job *job, PetscInt l, int width, Row *row, Touched *touched)
{
  const PetscInt *aggregates = job->sums.col + job->sums.start[l], count = job->sums.start[l + 1] - job->sums.start[l];
  const PetscInt  length = count * width;
  PetscInt       *col    = job->blocks.col + job->blocks.start[l * width];
  PetscScalar    *val    = job->blocks.val + job->blocks.start[l * width];

  for (PetscInt k = 0; k < count; k++) {
    Find(row, aggregates[k]);
    for (int r = 0; r < width; r++)
      for (int c = 0; c < width; c++) col[r * length + k * width + c] = aggregates[k] * width + c;
  }
  memset(val, 0, (size_t)length * width * sizeof *val);
  for (PetscInt m = job->members->start[l]; m < job->members->start[l + 1]; m++) {
    const PetscInt     i    = job->members->col[m];
    const PetscScalar *left = job->block->modes + (size_t)i * width;

    Prefetch(job, m);
    for (const MICAggregatedBlock *block = job->block; block < job->block + 2 && block->csr.rows; block++)
      AddModes(block, i, width, row, touched);
    while (touched->count) {
      const PetscInt k = touched->at[--touched->count];
      PetscScalar    right[MIC_MOST_MODES];

      touched->is[k] = false;
      for (int c = 0; c < width; c++) right[c] = row->val[k * width + c];
      for (int c = 0; c < width; c++) row->val[k * width + c] = 0;
      for (int r = 0; r < width; r++) {
        const PetscScalar weight = PetscConj(left[r]);

        for (int c = 0; c < width; c++) val[r * length + k * width + c] += weight * right[c];
      }
    }
  }
  RowClear(row);
}

static bool SumBlocks(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Job *job     = context;
  const int  width   = job->options.width;
  Touched    touched = {MICAllocateZeros((size_t)job->longest + 1, sizeof(bool)),
                        MICAllocateZeros((size_t)job->longest + 1, sizeof(PetscInt)), 0};
  Row        row;
  const bool ok = RowCreate(job->longest, width, &row) && touched.is && touched.at;

  for (PetscInt l = first; ok && l < end; l++) { /* the rigid-body modes of a solid get loops of known length */
    if (width == 6) SumBlocksOfAggregate(job, l, 6, &row, &touched);
    else if (width == 3) SumBlocksOfAggregate(job, l, 3, &row, &touched);
    else SumBlocksOfAggregate(job, l, width, &row, &touched);
  }
  RowFree(&row);
  MICFree(touched.is);
  MICFree(touched.at);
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

static void FindBounds(Job *job)
{
  const MICSparse *members = job->members;

  job->bound[0] = 0;
  for (PetscInt l = 0; l < members->rows; l++) {
    PetscInt entries = 0;

    for (const MICAggregatedBlock *block = job->block; block < job->block + 2 && block->csr.rows; block++)
      for (PetscInt m = members->start[l]; m < members->start[l + 1]; m++)
        entries += block->csr.start[members->col[m] + 1] - block->csr.start[members->col[m]];
    job->bound[l + 1] = job->bound[l] + entries;
    job->longest      = PetscMax(job->longest, entries);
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
