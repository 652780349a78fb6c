/* A long row belongs to the last of its pieces */
#include "kernels/sweeps/graph.h"
#include "kernels/formats/diagonals.h"

typedef struct {
  int   *pair; /* each edge as two tiles */
  size_t count, room;
} Edges;

static bool Append(Edges *edges, int from, int to)
{
  if (edges->count == edges->room) {
    edges->room = 2 * edges->room + 1024;
    int *larger = MICAllocate(2 * edges->room, sizeof *larger);

    if (!larger) return false;
    if (edges->count) memcpy(larger, edges->pair, 2 * edges->count * sizeof *larger);
    MICFree(edges->pair);
    edges->pair = larger;
  }
  edges->pair[2 * edges->count]       = from;
  edges->pair[2 * edges->count++ + 1] = to;
  return true;
}

static inline bool Link(Edges *edges, int seen[], int from, int to)
{
  if (seen[to] == from + 1) return true;
  seen[to] = from + 1;
  return Append(edges, from, to);
}

/* Lists the tiles whose rows each tile reads */
static bool ListEdges(const MICPacked *packed, const MICSparse *csr, bool gaps, int seen[], Edges *edges)
{
  int *owner = MICAllocate((size_t)csr->rows, sizeof *owner);
  bool ok    = owner;

  for (int t = 0; ok && t < packed->tiles; t++)
    for (int r = 0; r < packed->tile[t].rows; r++) owner[packed->tile[t].row + r] = t;
  for (int t = 0; ok && t < packed->tiles; t++) {
    const MICTile *tile = &packed->tile[t];

    seen[t] = t + 1;
    if (gaps && tile->format == MAT_MICCSR_FORMAT_DIAGONALS)
      for (int d = 0; d < tile->plan.count; d++) {
        const PetscInt first = tile->row + ((const MICDiagonal *)tile->index)[d].offset;
        const int      last  = owner[PetscMin(first + tile->rows, csr->rows) - 1];

        for (int other = owner[PetscMax(first, 0)]; ok && other <= last; other++) ok = Link(edges, seen, t, other);
      }
    else
      for (PetscInt k = tile->begin, end = tile->end; ok && k < end; k++) ok = Link(edges, seen, t, owner[csr->col[k]]);
  }
  MICFree(owner);
  return ok;
}

bool MICTileGraphCreate(const MICPacked *packed, const MICSparse *csr, bool gaps, MICTileGraph *graph)
{
  const int n = packed->tiles;
  int *seen = MICAllocateZeros((size_t)n + 1, sizeof *seen), *start = MICAllocateZeros((size_t)n + 2, sizeof *start),
      *next   = NULL;
  Edges edges = {0};

  if (seen && start && ListEdges(packed, csr, gaps, seen, &edges) && edges.count < INT32_MAX / 2)
    next = MICAllocateZeros(2 * edges.count + 1, sizeof *next);
  if (next) {
    for (size_t e = 0; e < 2 * edges.count; e++) start[edges.pair[e] + 2]++;
    for (int t = 0; t < n; t++) start[t + 2] += start[t + 1];
    for (size_t e = 0; e < 2 * edges.count; e++) next[start[edges.pair[e] + 1]++] = edges.pair[e ^ 1];
    /* An edge that was found from both ends is listed twice */
    memset(seen, 0, (size_t)n * sizeof *seen);
    for (int t = 0, e = 0, kept = 0; t < n; t++) {
      for (; e < start[t + 1]; e++) {
        if (seen[next[e]] == t + 1) continue;
        seen[next[e]] = t + 1;
        next[kept++]  = next[e];
      }
      start[t + 1] = kept;
    }
  }
  MICFree(seen);
  MICFree(edges.pair);
  *graph = (MICTileGraph){start, next};
  return next;
}

void MICTileGraphFree(MICTileGraph *graph)
{
  MICFree(graph->start);
  MICFree(graph->next);
}
