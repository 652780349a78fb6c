#include "kernels/packed/unpack.h"
#include "kernels/formats/plan.h"

typedef struct {
  const MICPacked *packed;
  MICSparse       *csr;
} Unpacking;

/* Counts an entry while there are no columns, and then stores it. start[i + 1] is row i's cursor. */
static void Collect(void *context, PetscInt row, PetscInt col, PetscScalar value)
{
  const Unpacking *u = context;

  if (value == 0) return;
  const PetscInt i  = u->packed->rowMap ? u->packed->rowMap[row] : row;
  const PetscInt at = u->csr->start[i + (u->csr->col ? 1 : 2)]++;

  if (!u->csr->col) return;
  u->csr->col[at] = col;
  u->csr->val[at] = value;
}

static bool VisitTiles(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const MICTile *tile = ((Unpacking *)context)->packed->tile;

  for (PetscInt t = first; t < end; t++) MICFormats[tile[t].format]->visit(&tile[t], Collect, context);
  return true;
}

bool MICPackedUnpack(const MICPacked *packed, MICSparse *csr)
{
  const int threads   = packed->pieces ? 1 : packed->schedule.threads; /* pieces share their row's cursor */
  PetscInt *start     = MICAllocateZeros((size_t)packed->rows + 2, sizeof *start);
  Unpacking unpacking = {packed, csr};

  *csr = (MICSparse){packed->rows + 1, packed->source.csr.cols, start, NULL, NULL};
  if (!start) return false;
  MICDeal(threads, packed->tiles, MIC_EVEN_SHARES, VisitTiles, &unpacking);
  for (PetscInt i = 0; i < packed->rows; i++) start[i + 2] += start[i + 1];
  if (!MICSparseAllocateEntries(csr)) {
    MICSparseFree(csr);
    return false;
  }
  csr->rows--;
  return MICDeal(threads, packed->tiles, MIC_EVEN_SHARES, VisitTiles, &unpacking);
}
