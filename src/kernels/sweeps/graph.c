/* A long row belongs to the last of its pieces */
#include "kernels/sweeps/graph.h"
#include "kernels/base/team.h"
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

typedef struct {
  const MICPacked *packed;
  const MICSparse *csr;
  bool             gaps;
  int             *owner; /* the tile of each row */
  Edges           *edges; /* of each thread's share */
} Search;

/* Lists the tiles whose rows each tile reads */
static bool ListEdges(void *context, int thread, PetscInt firstTile, PetscInt endTile)
{
  const Search     s     = *(Search *)context;
  const MICSparse *csr   = s.csr;
  Edges            edges = {0};
  int             *seen  = MICAllocateZeros((size_t)s.packed->tiles + 1, sizeof *seen);
  bool             ok    = seen;

  for (int t = (int)firstTile; ok && t < endTile; t++) {
    const MICTile *tile = &s.packed->tile[t];

    seen[t] = t + 1;
    if (s.gaps && tile->format == MAT_MICCSR_FORMAT_DIAGONALS)
      for (int d = 0; d < tile->plan.count; d++) {
        const PetscInt first = tile->row + ((const MICDiagonal *)tile->index)[d].offset;
        const int      last  = s.owner[PetscMin(first + tile->rows, csr->rows) - 1];

        for (int other = s.owner[PetscMax(first, 0)]; ok && other <= last; other++) ok = Link(&edges, seen, t, other);
      }
    else
      for (PetscInt k = tile->begin, end = tile->end; ok && k < end; k++)
        ok = Link(&edges, seen, t, s.owner[csr->col[k]]);
  }
  MICFree(seen);
  s.edges[thread] = edges;
  return ok;
}

/* The shares' edges in turn, which is the order of the tiles */
static bool FindEdges(const MICPacked *packed, const MICSparse *csr, bool gaps, Edges *edges)
{
  const int threads = MICThreadsFor(packed->source.settings.threads, 2.0 * (double)csr->start[csr->rows]);
  Search    s       = {packed, csr, gaps, MICAllocate((size_t)csr->rows, sizeof *s.owner),
                       MICAllocateZeros((size_t)threads, sizeof *s.edges)};
  bool      ok      = s.owner && s.edges;

  for (int t = 0; ok && t < packed->tiles; t++)
    for (int r = 0; r < packed->tile[t].rows; r++) s.owner[packed->tile[t].row + r] = t;
  ok = ok && MICDeal(threads, packed->tiles, MIC_EVEN_SHARES, ListEdges, &s);
  for (const Edges *share = s.edges; s.edges && share < s.edges + threads; share++) {
    for (size_t e = 0; ok && e < share->count; e++) ok = Append(edges, share->pair[2 * e], share->pair[2 * e + 1]);
    MICFree(share->pair);
  }
  MICFree(s.owner);
  MICFree(s.edges);
  return ok;
}

bool MICTileGraphCreate(const MICPacked *packed, const MICSparse *csr, bool gaps, MICTileGraph *graph)
{
  const int n = packed->tiles;
  int *seen = MICAllocateZeros((size_t)n + 1, sizeof *seen), *start = MICAllocateZeros((size_t)n + 2, sizeof *start),
      *next   = NULL;
  Edges edges = {0};

  if (seen && start && FindEdges(packed, csr, gaps, &edges) && edges.count < INT32_MAX / 2)
    next = MICAllocateZeros(2 * edges.count + 1, sizeof *next);
  if (next) {
    for (size_t e = 0; e < 2 * edges.count; e++) start[edges.pair[e] + 2]++;
    for (int t = 0; t < n; t++) start[t + 2] += start[t + 1];
    for (size_t e = 0; e < 2 * edges.count; e++) next[start[edges.pair[e] + 1]++] = edges.pair[e ^ 1];
    /* An edge that was found from both ends is listed twice */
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
