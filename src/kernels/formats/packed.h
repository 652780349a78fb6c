/* A packed matrix: plain rows cut into tiles, each in the format that suits it */
#pragma once

#include "kernels/base/schedule.h"
#include "kernels/base/settings.h"
#include "kernels/base/sparse.h"
#include "kernels/formats/tile.h"
#include "kernels/order/disorder.h"
#include "kernels/order/order.h"

#define MIC_FEW_VALUES (6 << 20) /* bytes of values below which they stay in cache, and so do the vectors */

/* What to pack, and how */
typedef struct {
  MICSparse          csr;
  MICSettings        settings;
  const PetscScalar *left, *right; /* scale the rows and the columns, unless NULL */
  bool               hollow;       /* take the diagonal as zero */
  bool               snapshot;     /* keep no reference to csr; scaling, hollowing and rounding need this */
  bool               mayReorder;   /* as the settings say; not with scaling */
} MICSource;

typedef struct {
  MICSource source; /* if most rows are empty, csr.rows and csr.start list only those in rowMap */
  PetscInt  rows;
  PetscInt *rowMap, *start; /* the rows with entries, and their starts; NULL unless most rows are empty */
  const struct MICKernels *kernels;
  bool                     gathers;
  int                      tiles, pieces;
  MICTile                 *tile;
  MICSchedule              schedule;
  PetscScalar             *partial; /* MIC_COLUMNS sums for each piece */
  PetscScalar             *dots;    /* MIC_UPDATE_DOTS for each tile */
  MICArena                *index;   /* one for each of the settings' threads */
  char                    *value;
  PetscScalar             *panel; /* made at the first product with several vectors */
  PetscScalar             *apart; /* made at the first transposed product that needs it */
  MatMICCSROrder           reason;
  MICOrder                *order; /* in which the tiles hold the rows and columns, unless NULL */
  PetscScalar             *work;  /* with an order, two vectors for each of MIC_COLUMNS */
  size_t                   indexBytes, valueBytes, panelRows;
} MICPacked;

static inline PetscScalar *MICPackedWork(const MICPacked *packed, int k)
{
  return packed->work + MICRoundUp((size_t)packed->rows, MIC_LANES) * (size_t)k;
}
