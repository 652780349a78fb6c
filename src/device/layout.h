/* What the host writes and the kernels read. It is compiled as C, and as the start of the OpenCL program. */
#pragma once

#if defined(__OPENCL_C_VERSION__)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef int              int32_t;
typedef uint             uint32_t;
typedef long             int64_t;
#else
#include <stdint.h>
#endif

#define MIC_GROUP        192 /* items of a work group, and rows of a tile: whole warps, and whole nodes of most sizes */
#define MIC_WARP         32  /* rows of a slice */
#define MIC_WARPS        (MIC_GROUP / MIC_WARP)
#define MIC_MOST_GROUPS  1024 /* that share a sum. They fill a large GPU, and no device has a say in their number. */
#define MIC_MOST_COLUMNS 8    /* of a block that is changed; one that is only read may have one more */
#define MIC_DOTS_ABREAST 4    /* vectors that one group meets such a block with */

/* A tile of slices has the place of each node in its order, and then the columns of each step */
enum { MIC_TILE_DIAGONALS, MIC_TILE_NEAR, MIC_TILE_FAR };

typedef struct {
  int64_t index, value; /* where they start: in bytes, and in values */
  int32_t format;
  int32_t diagonals;
  int32_t base;                /* slices: the column of blocks that their offsets start from */
  int32_t step[MIC_WARPS + 1]; /* the first of each slice, and their end */
} MICDeviceTile;

typedef struct {
  int32_t  offset;       /* column minus row */
  int32_t  value, apart; /* row r of the tile has value + r apart, where apart is 0 for a constant */
  uint32_t mask[MIC_WARPS];
} MICDeviceDiagonal;

/* The most nodes that one slice meets, if each has so many rows */
#define MIC_NODES_OF_SLICE(height) (MIC_WARP / (height) + (MIC_WARP % (height) ? 2 : 0))

/* The scalars of a launch. Each kernel reads those that its comment names. */
typedef struct {
  int64_t rows;
  double  alpha, beta[3];
  int64_t stride;        /* between the vectors of a block */
  int32_t height, width; /* of a matrix's blocks; or the numbers of vectors in Q and in W */
  int32_t narrow;        /* the matrix has single precision */
  int32_t groups;        /* that share each sum */
} MICLaunch;
