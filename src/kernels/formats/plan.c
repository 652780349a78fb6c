#include "kernels/formats/plan.h"
#include "kernels/formats/blocks.h"
#include "kernels/formats/diagonals.h"
#include "kernels/formats/slices.h"

/* The rows format; other formats' prices are in their files */
#define CYCLES_PER_ROW         14.0
#define CYCLES_PER_ENTRY       1.8
#define CYCLES_PER_DENSE_ENTRY 0.2

#define CANDIDATES 3 /* the packed formats */

const MICFormat *const MICFormats[] = {
    [MAT_MICCSR_FORMAT_SLICES]    = &MICFormatSlices,
    [MAT_MICCSR_FORMAT_DIAGONALS] = &MICFormatDiagonals,
    [MAT_MICCSR_FORMAT_BLOCKS]    = &MICFormatBlocks,
};

void MICTileGetRows(const MICPacked *packed, const MICTile *tile, MICTileRows *in)
{
  const MICSparse *csr = &packed->source.csr;

  in->row    = tile->row;
  in->rows   = tile->rows;
  in->least  = tile->least;
  in->most   = tile->most;
  in->col    = csr->col + tile->begin;
  in->val    = csr->val + tile->begin;
  in->hollow = packed->source.hollow;
  for (int r = 0; r < tile->rows; r++) in->start[r] = (int)(csr->start[tile->row + r] - tile->begin);
  in->start[0]          = 0; /* also for a piece of a long row */
  in->start[tile->rows] = (int)(tile->end - tile->begin);
}

static void FindSpan(MICTileRows *in, MICTile *tile)
{
  PetscInt least = PETSC_MAX_INT, most = -1;

  for (int r = 0; r < in->rows; r++) {
    if (in->start[r] == in->start[r + 1]) continue;
    least = PetscMin(least, in->col[in->start[r]]);
    most  = PetscMax(most, in->col[in->start[r + 1] - 1]);
  }
  in->least = tile->least = least;
  in->most = tile->most = most;
}

/* What the rows format reads, in place */
static void PlanRows(const MICTileRows *in, MICPlan *plan)
{
  int dense = 0;

  for (int r = 0; r < in->rows; r++) {
    const int length = in->start[r + 1] - in->start[r];

    if (length >= 2 * MIC_LANES && in->col[in->start[r + 1] - 1] - in->col[in->start[r]] < length) dense += length;
  }
  plan->values     = (size_t)in->start[in->rows];
  plan->indexBytes = (plan->values - (size_t)dense + (size_t)in->rows) * sizeof(PetscInt);
  plan->cycles =
      CYCLES_PER_ROW * in->rows + CYCLES_PER_ENTRY * (in->start[in->rows] - dense) + CYCLES_PER_DENSE_ENTRY * dense;
}

double MICPlanBytes(const MICPlan *plan, bool narrow)
{
  return (double)(plan->indexBytes + plan->values * MICValueSize(narrow));
}

static double Cost(const MICPlan *plan, bool narrow)
{
  return plan->cycles + MIC_CYCLES_PER_BYTE * MICPlanBytes(plan, narrow);
}

/* A hint: whether over 3/5 of the rows have the next one's length and first column, as in nodes of three or more */
static bool SeemsToHaveNodes(const MICTileRows *in)
{
  enum { STRIDE = 7 }; /* which divides no usual node */
  int votes = 0;

  for (int r = 0; r + 1 < in->rows; r += STRIDE) {
    const int *start = in->start + r, length = start[1] - start[0];

    votes += length && start[2] - start[1] == length && in->col[start[0]] == in->col[start[1]];
  }
  return 5 * STRIDE * votes > 3 * in->rows;
}

/* The cheapest format, or the requested one, among those that can hold the tile in no more bytes than its CSR.
   The choice ignores the values, so new values never change it, nor the order of a row's sum. */
void MICTilePlan(const MICPacked *packed, MICTileRows *in, MICTile *tile, MICDraft *draft)
{
  /* The likely winner comes first, so that the others give up early */
  static const MatMICCSRFormat orders[2][CANDIDATES] = {
      {MAT_MICCSR_FORMAT_DIAGONALS, MAT_MICCSR_FORMAT_SLICES, MAT_MICCSR_FORMAT_BLOCKS},
      {MAT_MICCSR_FORMAT_BLOCKS, MAT_MICCSR_FORMAT_DIAGONALS, MAT_MICCSR_FORMAT_SLICES}};
  const MatMICCSRFormat *candidates = orders[SeemsToHaveNodes(in)];
  const MICSettings     *s          = &packed->source.settings;
  const bool             snapshot   = packed->source.snapshot;
  const double           entries = (double)(tile->end - tile->begin), size = (double)MICValueSize(s->single);
  const double limit = entries * (sizeof(PetscInt) + sizeof(PetscScalar)) + (double)tile->rows * sizeof(PetscInt) -
                       (double)sizeof *tile - MIC_LINE;
  double best = HUGE_VAL;

  FindSpan(in, tile);
  if (!snapshot) {
    tile->format = MAT_MICCSR_FORMAT_ROWS;
    PlanRows(in, &tile->plan);
    best = Cost(&tile->plan, false);
    if (s->format == MAT_MICCSR_FORMAT_ROWS) return;
  }
  for (int c = 0; c < CANDIDATES; c++) {
    const MatMICCSRFormat format = candidates[c];
    const double          rival  = format == s->format ? HUGE_VAL : best;
    const MICBudget       budget = {rival - MIC_CYCLES_PER_BYTE * entries * size,
                                    fmin(limit, rival / MIC_CYCLES_PER_BYTE) / size};
    MICPlan               plan   = {0};
    MICDraft              trial;

    trial.bytes = 0;
    if (!MICFormats[format]->plan(in, budget, &plan, &trial)) continue;
    if (MICPlanBytes(&plan, s->single) > limit && !(snapshot && format == MAT_MICCSR_FORMAT_SLICES)) continue;
    if (format != s->format && Cost(&plan, s->single) >= best) continue;
    best         = Cost(&plan, s->single);
    tile->format = format;
    tile->plan   = plan;
    draft->bytes = 0;
    MICDraftAppend(draft, trial.at, trial.bytes);
    if (format == s->format) return;
  }
}

double MICTileCost(const MICPacked *packed, const MICTile *tile)
{
  return Cost(&tile->plan, packed->source.settings.single) + MIC_CYCLES_PER_BYTE * 3 * sizeof(PetscScalar) * tile->rows;
}
