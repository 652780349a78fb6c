/* A packed triangular solve: what the packers write and the kernels read */
#pragma once

#include "kernels/formats/tile.h"

/* Rows that are solved at once. They have consecutive places in the sweep's vector. */
typedef struct {
  int32_t  first;
  uint32_t steps : 27, rows : 4;
  uint32_t opens : 1; /* it is the first slice of a window */
} MICUnit;

/* Consecutive units that one thread takes, and where their indices and values start */
typedef struct {
  int    unit, thread;
  size_t index, value;
} MICSweepTask;

typedef struct {
  bool          backward, abreast; /* its units are the slices of levels.c, or else those of nodes.c */
  bool          far, narrow;       /* as a tile's */
  int           units, tasks, threads;
  MICUnit      *unit; /* in the order of the solve */
  MICSweepTask *task; /* and one more, for their end */
  void         *index, *value;
  int32_t      *outer;  /* abreast: each place's entry of b, or of x if it is backward */
  ptrdiff_t     window; /* abreast: how far places stray from their rows, in the mean */
  int          *need;   /* for each task and thread, 1 + the last task of that thread which must be done */
  int          *done;   /* the same so far during a solve, a line apart */
  int           trials;
  double        seconds[2]; /* the best run alone, and as a team */
} MICSweep;

/* Runs some tasks on the vector t. Forward, they read b. Backward and abreast, they also write x. */
typedef void MICSweepKernel(const MICSweep *, int first, int end, const PetscScalar b[], PetscScalar t[],
                            PetscScalar x[]);

/* The place of index 0 */
static inline int32_t MICUnitBase(MICUnit unit, bool backward, bool far)
{
  return far ? 0 : backward ? unit.first : PetscMax(0, unit.first - (MIC_REACH - 1));
}

static inline size_t MICUnitIndices(const MICSweep *sweep, MICUnit unit)
{
  return (size_t)unit.steps * (sweep->abreast ? MIC_LANES : 1);
}

static inline size_t MICUnitValues(const MICSweep *sweep, MICUnit unit)
{
  return sweep->abreast ? MIC_LANES * ((size_t)unit.steps + sweep->backward)
                        : unit.rows * ((size_t)unit.steps + unit.rows);
}

/* In cycles, with a price on its bytes that suits the outer caches */
static inline double MICUnitCost(bool abreast, int rows, PetscInt steps)
{
  return abreast ? 30 + 15.0 * (double)steps : 30 + (1.5 + 0.8 * rows) * (double)(steps + rows);
}
