/* Which tiles of a square block read each other's rows. A long row belongs to the last of its pieces. */
#include "tile.h"

typedef struct {
  int   *pair; /* each edge as two tiles */
  size_t count, room;
} Edges;

static bool Append(Edges *edges, int from, int to)
{
  if (edges->count == edges->room) {
    int *larger = realloc(edges->pair, 2 * (edges->room = 2 * edges->room + 1024) * sizeof *larger);

    if (!larger) return false;
    edges->pair = larger;
  }
  edges->pair[2 * edges->count]       = from;
  edges->pair[2 * edges->count++ + 1] = to;
  return true;
}

/* Lists the tiles whose rows each tile reads */
static bool ListEdges(const MICBlock *block, const MICCSR *csr, int seen[], Edges *edges)
{
  int *owner = MICAllocate((size_t)csr->rows, sizeof *owner);
  bool ok    = owner;

  for (int t = 0; ok && t < block->tiles; t++)
    for (int r = 0; r < block->tile[t].rows; r++) owner[block->tile[t].row + r] = t;
  for (int t = 0; ok && t < block->tiles; t++) {
    seen[t] = t + 1;
    for (PetscInt k = block->tile[t].begin, end = block->tile[t].end; k < end; k++) {
      const int other = owner[csr->col[k]];

      if (seen[other] == t + 1) continue;
      seen[other] = t + 1;
      ok          = ok && Append(edges, t, other);
    }
  }
  free(owner);
  return ok;
}

bool MICTileGraphCreate(const MICBlock *block, const MICCSR *csr, MICTileGraph *graph)
{
  const int n    = block->tiles;
  int      *seen = calloc((size_t)n + 1, sizeof *seen), *start = calloc((size_t)n + 2, sizeof *start), *next = NULL;
  Edges     edges = {0};

  if (seen && start && ListEdges(block, csr, seen, &edges) && edges.count < INT32_MAX / 2)
    next = calloc(2 * edges.count + 1, sizeof *next);
  if (next) {
    for (size_t e = 0; e < 2 * edges.count; e++) start[edges.pair[e] + 2]++;
    for (int t = 0; t < n; t++) start[t + 2] += start[t + 1];
    for (size_t e = 0; e < 2 * edges.count; e++) next[start[edges.pair[e] + 1]++] = edges.pair[e ^ 1];
    /* An edge that was found from both ends is listed twice */
    memset(seen, 0, (size_t)n * sizeof *seen);
    for (int t = 0, e = 0, kept = 0; t < n; start[++t] = kept)
      for (; e < start[t + 1]; e++)
        if (seen[next[e]] != t + 1) {
          seen[next[e]] = t + 1;
          next[kept++]  = next[e];
        }
  }
  free(seen);
  free(edges.pair);
  *graph = (MICTileGraph){start, next};
  return next;
}

void MICTileGraphFree(MICTileGraph *graph)
{
  free(graph->start);
  free(graph->next);
}
