/* The inside of a packed block: what the packers write and the kernels read */
#pragma once

#include <stdlib.h>
#include <string.h>
#include "dense.h"

#define MIC_LANES        8     /* rows of a slice, on every instruction set */
#define MIC_STRIP        32    /* rows that are updated together: enough sums to hide the latency of an FMA */
#define MIC_TILE_ROWS    256   /* more would pad slices less, but coarsen wavefronts and outgrow a byte */
#define MIC_TILE_ENTRIES 32768 /* a tile ends soon after this many, so that it stays in L2 for several vectors */
#define MIC_LONG_ROW     16384 /* a longer row is cut into pieces of this length, which threads share */
#define MIC_REACH        65536 /* columns that 16-bit offsets span */
#define MIC_LINE         64    /* bytes of a cache line; arrays end with this much slack, for whole-vector loads */

/* The vector kernels are written for real double precision on x86-64 */
#if defined(__x86_64__) && defined(PETSC_USE_REAL_DOUBLE) && !defined(PETSC_USE_COMPLEX)
#define MIC_HAVE_SIMD 1
#endif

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
  MatMICCSRFormat format;
  MICPlan         plan;
  uint64_t        hash; /* of the pattern */
  void           *index, *value;
} MICTile;

/* slices: the index holds the MICSlice headers, the tile's rows in the order of the lanes, then each slice's columns */
typedef struct {
  uint16_t near, far; /* steps with 16-bit offsets, then steps with 32-bit columns */
  uint16_t rows;      /* lanes in use; 0 if one row is folded across all lanes */
} MICSlice;

/* diagonals: the index holds the MICDiagonal headers, then for each strip and diagonal a mask of the rows it meets */
typedef enum { MIC_CONSTANT, MIC_MIRRORED, MIC_OWN } MICSharing;
typedef struct {
  int32_t     offset; /* column minus row */
  MICSharing  sharing;
  void       *value; /* one for each row of the tile, unless constant */
  PetscScalar constant;
} MICDiagonal;

/* blocks: the index holds the MICGroup headers, then each group's columns */
typedef struct {
  uint16_t rows, wide, lone; /* rows with one pattern; their blocks of plan.width columns, and of one */
} MICGroup;

/* Up to MIC_COLUMNS vectors side by side. Their entries j are at at[(j & mask) * MIC_LANES], so it can be a ring. */
typedef struct {
  PetscScalar *at;
  size_t       mask;
} MICPanel;
typedef void MICPanelFiller(MICPanel, PetscInt begin, PetscInt end, int count, const MICUpdate[]);
typedef void MICPanelKernel(const MICBlock *, const MICTile *, MICPanel, int count, const MICUpdate[]);

typedef void MICVectorUpdater(int threads, PetscInt n, const MICUpdate *);
typedef void MICVectorDotter(int threads, PetscInt n, int count, const PetscScalar *const v[], const PetscScalar w[],
                             PetscScalar dot[]);

/* The arithmetic of one instruction set */
typedef struct {
  /* Updates the tile's rows, which start at position at in the update's vectors */
  void (*multiply)(const MICBlock *, const MICTile *, const MICUpdate *, PetscInt at);
  /* The time that indexed loads take, by gather instructions or by scalar loads */
  double (*timeLoads)(bool gathers);
  MICPanelFiller   *fillPanel;
  MICPanelKernel   *multiplyPanel; /* for whole rows, in any format but diagonals */
  MICVectorUpdater *updateVector;
  MICVectorDotter  *dots;
  MICDenseSolver   *solveDense;
} MICKernels;

struct MICBlock {
  MICSource         source; /* if the block is compressed, csr.rows and csr.start list only the rows in rowMap */
  PetscInt          rows;
  PetscInt         *rowMap, *start; /* the rows with entries, and their starts; NULL unless most rows are empty */
  const MICKernels *kernels;
  bool              gathers;
  int               tiles, pieces, threads;
  MICTile          *tile;
  int              *share;   /* thread t takes tiles share[t] to share[t + 1] - 1 */
  PetscScalar      *partial; /* MIC_COLUMNS sums for each piece */
  char             *index, *value;
  PetscScalar      *panel; /* made at the first product with several vectors */
  size_t            indexBytes, valueBytes, panelRows;
};

/* A tile's rows as the packers see them, with entries counted from the tile's first */
typedef struct {
  PetscInt           row, least, most;
  int                rows, start[MIC_TILE_ROWS + 1];
  const PetscInt    *col;
  const PetscScalar *val; /* as they will be stored; set only for filling */
  bool               hollow;
} MICTileRows;

/* A format. plan() says whether it can hold the rows, index() stores the pattern and fill() the values.
   fill() returns false if the values do not fit the room that was laid out, after asking for more. */
typedef struct {
  bool (*plan)(const MICTileRows *, MICPlan *);
  void (*index)(const MICTileRows *, MICTile *);
  bool (*fill)(const MICTileRows *, MICTile *);
  void (*visit)(const MICTile *, MICVisitor *, void *);
} MICFormat;

extern const MICFormat MICSlices, MICDiagonals, MICBlocks, *const MICFormats[];

const MICKernels *MICKernelsGet(MatMICCSRISA, bool *gathers);
void              MICTileGetRows(const MICBlock *, const MICTile *, MICTileRows *);
bool              MICBlockFill(MICBlock *);
bool              MICTileRowsFitSingle(const MICTileRows *);
void              MICDiagonalsGuessSharing(const MICBlock *, const MICTileRows *, MICTile *);
size_t            MICBandsLayOut(MICBlock *, char *storage);
bool              MICDiagonalsCheckMirrors(const MICTileRows *, MICTile *);

/* graph.c: tile t touches, or is touched by, tiles next[start[t]] to next[start[t + 1] - 1], not counting itself */
typedef struct {
  int *start, *next;
} MICTileGraph;
bool MICTileGraphCreate(const MICBlock *, const MICCSR *, MICTileGraph *);
void MICTileGraphFree(MICTileGraph *);

static inline size_t MICRoundUp(size_t n, size_t multiple)
{
  return (n + multiple - 1) / multiple * multiple;
}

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

/* Finishes row i, given its entry of A x */
static inline void MICUpdateRow(const MICUpdate *u, PetscInt i, PetscScalar product)
{
  PetscScalar sum = u->alpha * product;

  for (int k = 0; k < MIC_TERMS && u->term[k]; k++) sum += u->beta[k] * u->term[k][i];
  if (u->scale) sum *= u->scale[i];
  u->y[i] = u->add ? u->add[i] + sum : sum;
}

static inline uint8_t *MICSliceOrder(const MICTile *tile)
{
  return (uint8_t *)((MICSlice *)tile->index + tile->plan.count);
}

static inline size_t MICSliceHeaderBytes(int slices, int rows)
{
  return MICRoundUp((size_t)slices * sizeof(MICSlice) + (size_t)rows, sizeof(int32_t));
}

static inline uint32_t *MICDiagonalMasks(const MICTile *tile)
{
  return (uint32_t *)((MICDiagonal *)tile->index + tile->plan.count);
}

static inline size_t MICGroupHeaderBytes(int groups)
{
  return MICRoundUp((size_t)groups * sizeof(MICGroup), sizeof(int32_t));
}

/* Column k of a list of 32-bit columns, or of 16-bit offsets */
static inline int32_t MICIndexGet(const void *index, ptrdiff_t k, bool far)
{
  return far ? ((const int32_t *)index)[k] : ((const uint16_t *)index)[k];
}
