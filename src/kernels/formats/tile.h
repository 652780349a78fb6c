/* A tile of rows: what the packers write and the kernels read */
#pragma once

#include <petscmic.h>
#include "kernels/base/memory.h"

#define MIC_LANES        8     /* rows of a slice, on every instruction set */
#define MIC_STRIP        32    /* rows that are updated together: enough sums to hide the latency of an FMA */
#define MIC_TILE_ROWS    256   /* more would pad slices less, but coarsen wavefronts and outgrow a byte */
#define MIC_TILE_ENTRIES 32768 /* a tile ends soon after this many, so that it stays in L2 for several vectors */
#define MIC_LONG_ROW     16384 /* a longer row is cut into pieces of this length, which threads share */
#define MIC_REACH        65536 /* columns that 16-bit offsets span */

/* The cost model adds a tile's cycles in cache to its bytes at this price, which lies between L3's and memory's */
#define MIC_CYCLES_PER_BYTE 0.2

#if defined(PETSC_USE_COMPLEX)
typedef float _Complex MICSingle;
#else
typedef float MICSingle;
#endif

/* What a format would take for a tile */
typedef struct {
  size_t  indexBytes, values; /* values before any sharing */
  double  cycles;             /* to multiply, with everything in cache */
  int     count;              /* slices, diagonals or groups */
  int     width;              /* blocks: columns of a block */
  int32_t base;               /* the column of offset 0 */
  bool    far;                /* some columns are out of reach of base */
} MICPlan;

typedef struct {
  PetscInt        row, begin, end; /* the first row, and the range of entries in the CSR */
  PetscInt        least, most;     /* its columns; least > most if it has none */
  int             rows;
  int             piece;  /* the slot for the partial sum of a piece of a long row, or -1 */
  bool            narrow; /* values are stored in single precision */
  bool            late;   /* its rows are not final after its own product */
  MatMICCSRFormat format;
  MICPlan         plan;
  uint64_t        hash; /* of the pattern */
  void           *index, *value;
} MICTile;

/* A tile's rows as the packers see them, with entries counted from the tile's first */
typedef struct {
  PetscInt           row, least, most;
  int                rows, start[MIC_TILE_ROWS + 1];
  const PetscInt    *col;
  const PetscScalar *val; /* as they will be stored; set only for filling */
  bool               hollow;
} MICTileRows;

typedef void MICVisitor(void *context, PetscInt row, PetscInt col, PetscScalar value);

/* The start of a tile's index, as far as planning has had to work it out */
typedef struct {
  size_t bytes;
  char   at[8192];
} MICDraft;

static inline void MICDraftAppend(MICDraft *draft, const void *data, size_t bytes)
{
  memcpy(draft->at + draft->bytes, data, bytes);
  draft->bytes += bytes;
}

/* A plan that exceeds either of these cannot be chosen */
typedef struct {
  double cost; /* apart from reading each entry's value once */
  double values;
} MICBudget;

/* A format. plan() says whether it can hold the rows, and may give up once it sees that it will exceed the budget.
   index(), if there is one, completes the draft, and fill() stores the values. That returns false if they do not fit
   the room that was laid out, after asking for more. */
typedef struct {
  bool (*plan)(const MICTileRows *, MICBudget, MICPlan *, MICDraft *);
  void (*index)(const MICTileRows *, MICTile *);
  bool (*fill)(const MICTileRows *, MICTile *);
  void (*visit)(const MICTile *, MICVisitor *, void *);
} MICFormat;

static inline size_t MICValueSize(bool narrow)
{
  return narrow ? sizeof(MICSingle) : sizeof(PetscScalar);
}

static inline PetscScalar MICValueGet(const void *values, ptrdiff_t k, bool narrow)
{
  return narrow ? (PetscScalar)((const MICSingle *)values)[k] : ((const PetscScalar *)values)[k];
}

static inline void MICValueSet(void *values, ptrdiff_t k, bool narrow, PetscScalar value)
{
  if (narrow) ((MICSingle *)values)[k] = (MICSingle)value;
  else ((PetscScalar *)values)[k] = value;
}

/* Column k of a list of 32-bit columns, or of 16-bit offsets */
static inline size_t MICIndexSize(bool far)
{
  return far ? sizeof(int32_t) : sizeof(uint16_t);
}

static inline int32_t MICIndexGet(const void *index, ptrdiff_t k, bool far)
{
  return far ? ((const int32_t *)index)[k] : ((const uint16_t *)index)[k];
}

static inline void MICIndexSet(void *index, size_t k, bool far, int32_t value)
{
  if (far) ((int32_t *)index)[k] = value;
  else ((uint16_t *)index)[k] = (uint16_t)value;
}
