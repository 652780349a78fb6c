/*
  A tile is the rows of one work group, as device/layout.h has it. It takes diagonals where those are the fewer bytes.
  Else its nodes are sorted by length and cut into slices of a warp, which are padded to their longest. A node is the
  rows of a block, and plain slices have blocks of 1 x 1. Blocks are filled with zeros, so they need no exact pattern.

  Reference: Kreutzer and others, A unified sparse matrix data format, SIAM J. Sci. Comput. 36 (2014), for the slices.
*/
#include "kernels/formats/device.h"
#include "device/layout.h"
#include "kernels/base/team.h"
#include "kernels/formats/tile.h"

#define MOST_DIAGONALS 32
#define SAMPLED_TILES  16 /* on which sizes of blocks are tried */

typedef struct {
  const MICSparse *A;
  MICDeviceFormat  format;
  MICDeviceTile   *tile;    /* between the passes, with sizes for its starts */
  PetscInt         longest; /* tile, in entries */
} Job;

static PetscInt FirstRow(const MICSparse *A, PetscInt tile)
{
  return (PetscInt)PetscMin((PetscInt64)tile * MIC_GROUP, A->rows);
}

static PetscInt Entries(const MICSparse *A, PetscInt tile)
{
  return A->start[FirstRow(A, tile + 1)] - A->start[FirstRow(A, tile)];
}

static double Bytes(const Job *job, MICDeviceTile sizes)
{
  return (double)sizes.index + (double)sizes.value * (double)MICValueSize(job->format.narrow);
}

typedef struct {
  int               count;
  MICDeviceDiagonal diagonal[MOST_DIAGONALS];
  PetscScalar       first[MOST_DIAGONALS]; /* value of each */
} Diagonals;

/* Where that offset is, or belongs. A row's offsets mostly ascend, so the search starts at the last. */
static int Seek(const Diagonals *found, int d, PetscInt offset)
{
  while (d > 0 && found->diagonal[d - 1].offset >= offset) d--;
  while (d < found->count && found->diagonal[d].offset < offset) d++;
  return d;
}

static bool FindDiagonals(const MICSparse *A, PetscInt tile, Diagonals *found)
{
  found->count = 0;
  for (PetscInt i = FirstRow(A, tile), r = 0; i < FirstRow(A, tile + 1); i++, r++)
    for (PetscInt k = A->start[i], d = 0; k < A->start[i + 1]; k++) {
      d                           = Seek(found, (int)d, A->col[k] - i);
      MICDeviceDiagonal *diagonal = found->diagonal + d;

      if (d == found->count || diagonal->offset != A->col[k] - i) {
        if (found->count == MOST_DIAGONALS) return false;
        const size_t later = (size_t)(found->count++ - d);

        memmove(diagonal + 1, diagonal, later * sizeof *diagonal);
        memmove(found->first + d + 1, found->first + d, later * sizeof *found->first);
        *diagonal       = (MICDeviceDiagonal){.offset = (int32_t)(A->col[k] - i)};
        found->first[d] = A->val[k];
      }
      diagonal->mask[r / MIC_WARP] |= 1u << r % MIC_WARP;
      diagonal->apart |= A->val[k] != found->first[d];
    }
  return true;
}

/* The constants come last, so that the others keep their alignment */
static MICDeviceTile PlanDiagonals(Diagonals *found)
{
  int32_t values = 0;

  for (int apart = 1; apart >= 0; apart--)
    for (MICDeviceDiagonal *d = found->diagonal; d < found->diagonal + found->count; d++) {
      if (d->apart != apart) continue;
      d->value = values;
      values += apart ? MIC_GROUP : 1;
    }
  return (MICDeviceTile){.index     = (int64_t)MICRoundUp((size_t)found->count * sizeof *found->diagonal, MIC_LINE),
                         .value     = (int64_t)MICRoundUp((size_t)values, MIC_WARP),
                         .format    = MIC_TILE_DIAGONALS,
                         .diagonals = found->count};
}

static void FillDiagonals(const Job *job, PetscInt tile, const Diagonals *found)
{
  const MICSparse     *A  = job->A;
  const MICDeviceTile *at = &job->tile[tile];

  memcpy(job->format.index + at->index, found->diagonal, (size_t)found->count * sizeof *found->diagonal);
  for (PetscInt i = FirstRow(A, tile), r = 0; i < FirstRow(A, tile + 1); i++, r++)
    for (PetscInt k = A->start[i], d = 0; k < A->start[i + 1]; k++) {
      d = Seek(found, (int)d, A->col[k] - i);
      MICValueSet(job->format.value, at->value + found->diagonal[d].value + r * found->diagonal[d].apart,
                  job->format.narrow, A->val[k]);
    }
}

/* The columns of blocks that each node of a tile has, ascending */
typedef struct {
  PetscInt start[MIC_GROUP + 1], *col;
  uint8_t  order[MIC_GROUP]; /* the longest first */
} Nodes;

static PetscInt Length(const Nodes *nodes, int node)
{
  return nodes->start[node + 1] - nodes->start[node];
}

/* Returns the new end of the list */
static PetscInt Insert(PetscInt list[], PetscInt begin, PetscInt end, PetscInt j)
{
  const PetscInt at = begin == end || list[end - 1] < j ? end : MICLowerBound(list, begin, end, j);

  if (at < end && list[at] == j) return end;
  if (at < end) memmove(list + at + 1, list + at, (size_t)(end - at) * sizeof *list);
  list[at] = j;
  return end + 1;
}

static void FindNodes(const Job *job, PetscInt tile, Nodes *nodes)
{
  const MICSparse *A      = job->A;
  const int        height = job->format.height, width = job->format.width;
  const PetscInt   first = FirstRow(A, tile), rows = FirstRow(A, tile + 1) - first;

  nodes->start[0] = 0;
  for (int node = 0; node < MIC_GROUP / height; node++) {
    const PetscInt *start = A->start + first, begin = nodes->start[node];
    PetscInt        end   = begin;
    int             place = node;

    for (PetscInt k = start[PetscMin(node * height, rows)]; k < start[PetscMin((node + 1) * height, rows)]; k++)
      end = Insert(nodes->col, begin, end, A->col[k] / width);
    nodes->start[node + 1] = end;
    for (; place > 0 && Length(nodes, nodes->order[place - 1]) < end - begin; place--)
      nodes->order[place] = nodes->order[place - 1];
    nodes->order[place] = (uint8_t)node;
  }
}

static MICDeviceTile PlanSlices(const Job *job, const Nodes *nodes)
{
  const int      height = job->format.height;
  const PetscInt blocks = nodes->start[MIC_GROUP / height];
  PetscInt       least = blocks ? PETSC_MAX_INT : 0, most = 0;

  for (PetscInt k = 0; k < blocks; k++) {
    least = PetscMin(least, nodes->col[k]);
    most  = PetscMax(most, nodes->col[k]);
  }
  const bool    far  = most - least >= MIC_REACH;
  MICDeviceTile plan = {.format = far ? MIC_TILE_FAR : MIC_TILE_NEAR, .base = (int32_t)least};

  for (int s = 0; s < MIC_WARPS; s++)
    plan.step[s + 1] = plan.step[s] + (int32_t)Length(nodes, nodes->order[s * MIC_WARP / height]);
  const size_t steps = (size_t)plan.step[MIC_WARPS];

  plan.index = (int64_t)MICRoundUp(MIC_GROUP + steps * MIC_NODES_OF_SLICE(height) * MICIndexSize(far), MIC_LINE);
  plan.value = (int64_t)(steps * MIC_WARP) * job->format.width;
  return plan;
}

/* The padding stays zero, which is in the tile's first column */
static void FillSlices(const Job *job, PetscInt tile, const Nodes *nodes)
{
  const MICSparse     *A      = job->A;
  const MICDeviceTile *at     = &job->tile[tile];
  const int            height = job->format.height, width = job->format.width;
  char                *index = job->format.index + at->index;

  memcpy(index, nodes->order, (size_t)(MIC_GROUP / height));
  for (int item = 0; item < MIC_GROUP; item++) {
    const int       node = nodes->order[item / height], slice = item / MIC_WARP;
    const PetscInt  r = node * height + item % height, length = Length(nodes, node);
    const PetscInt *col   = nodes->col + nodes->start[node];
    const int64_t   first = at->step[slice];

    if (!length) continue;
    const PetscInt *start = A->start + FirstRow(A, tile) + r;

    for (PetscInt step = 0; step < length; step++)
      MICIndexSet(index + MIC_GROUP,
                  (size_t)((first + step) * MIC_NODES_OF_SLICE(height) + item / height - slice * MIC_WARP / height),
                  at->format == MIC_TILE_FAR, (int32_t)col[step] - at->base);
    for (PetscInt k = start[0]; k < start[1]; k++) {
      const int64_t step = first + MICLowerBound(col, 0, length, A->col[k] / width);

      MICValueSet(job->format.value, at->value + (step * width + A->col[k] % width) * MIC_WARP + item % MIC_WARP,
                  job->format.narrow, A->val[k]);
    }
  }
}

static MICDeviceTile Plan(const Job *job, PetscInt tile, Nodes *nodes)
{
  const double least = (double)Entries(job->A, tile) * (double)(MICValueSize(job->format.narrow) + MICIndexSize(false));
  Diagonals    found;

  if (FindDiagonals(job->A, tile, &found)) {
    const MICDeviceTile plan = PlanDiagonals(&found);

    if (Bytes(job, plan) <= least) return plan;
  }
  FindNodes(job, tile, nodes);
  return PlanSlices(job, nodes);
}

static void Fill(const Job *job, PetscInt tile, Nodes *nodes)
{
  const MICDeviceTile *at   = &job->tile[tile];
  const size_t         size = MICValueSize(job->format.narrow);
  Diagonals            found;

  memset(job->format.index + at->index, 0, (size_t)(at[1].index - at->index));
  memset(job->format.value + (size_t)at->value * size, 0, (size_t)(at[1].value - at->value) * size);
  if (at->format == MIC_TILE_DIAGONALS) {
    FindDiagonals(job->A, tile, &found);
    PlanDiagonals(&found);
    FillDiagonals(job, tile, &found);
  } else {
    FindNodes(job, tile, nodes);
    FillSlices(job, tile, nodes);
  }
}

/* Plans the tiles, or fills them once there is room */
static bool Pass(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const Job *job   = context;
  Nodes      nodes = {.col = MICAllocate((size_t)job->longest, sizeof *nodes.col)};

  if (!nodes.col) return false;
  for (PetscInt tile = first; tile < end; tile++) {
    if (job->format.index) Fill(job, tile, &nodes);
    else job->tile[tile] = Plan(job, tile, &nodes);
  }
  MICFree(nodes.col);
  return true;
}

/* The size that takes the fewest bytes on some tiles */
static bool ChooseBlocks(Job *job, PetscInt tiles)
{
  static const int sizes[] = {1, 2, 3, 4, 6};
  Nodes            nodes   = {.col = MICAllocate((size_t)job->longest, sizeof *nodes.col)};
  double           least   = HUGE_VAL;
  Job              trial   = *job;

  if (!nodes.col) return false;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(sizes); k++) {
    double bytes = 0;

    if (job->A->rows % sizes[k] || job->A->cols % sizes[k]) continue;
    trial.format.height = trial.format.width = sizes[k];
    for (PetscInt tile = tiles / SAMPLED_TILES / 2; tile < tiles; tile += tiles / SAMPLED_TILES + 1)
      bytes += Bytes(job, Plan(&trial, tile, &nodes));
    if (bytes < least) job->format = trial.format;
    least = PetscMin(least, bytes);
  }
  MICFree(nodes.col);
  return true;
}

/* Turns the tiles' sizes into their starts, and makes room. The index starts with the tiles themselves. */
static bool LayOut(Job *job, PetscInt tiles)
{
  const size_t     head  = MICRoundUp((size_t)tiles * sizeof *job->tile, MIC_LINE);
  MICDeviceFormat *f     = &job->format;
  int64_t          index = (int64_t)head, value = 0;

  for (MICDeviceTile *tile = job->tile; tile <= job->tile + tiles; tile++) {
    const MICDeviceTile sizes = *tile;

    tile->index = index;
    tile->value = value;
    index += sizes.index;
    value += sizes.value;
  }
  f->indexBytes = (size_t)index;
  f->valueBytes = (size_t)value * MICValueSize(f->narrow);
  f->index      = MICAllocate(f->indexBytes, 1);
  f->value      = MICAllocate(f->valueBytes, 1);
  if (!f->index || !f->value) return false;
  memcpy(memset(f->index, 0, head), job->tile, (size_t)tiles * sizeof *job->tile);
  return true;
}

bool MICDeviceFormatFill(const MICSparse *A, int threads, MICDeviceFormat *format)
{
  const PetscInt tiles = A->rows / MIC_GROUP + (A->rows % MIC_GROUP > 0);
  Job            job   = {A, *format, MICAllocateZeros((size_t)tiles + 1, sizeof *job.tile), 0};

  threads = MICThreadsFor(threads, 10.0 * (double)A->start[A->rows]);
  for (PetscInt tile = 0; tile < tiles; tile++) job.longest = PetscMax(job.longest, Entries(A, tile));
  const bool ok = job.tile && (job.format.height || ChooseBlocks(&job, tiles)) &&
                  MICDeal(threads, tiles, MIC_EVEN_SHARES, Pass, &job) && LayOut(&job, tiles) &&
                  MICDeal(threads, tiles, MIC_EVEN_SHARES, Pass, &job);

  *format = job.format;
  MICFree(job.tile);
  if (!ok) MICDeviceFormatFree(format);
  return ok;
}

void MICDeviceFormatFree(MICDeviceFormat *format)
{
  MICFree(format->index);
  MICFree(format->value);
  format->index = format->value = NULL;
}
