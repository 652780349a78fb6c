/* Memory that may be taken inside OpenMP regions, as PETSc's may not. Each gives NULL when it runs out. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <petscsys.h>

#define MIC_LINE  64   /* bytes of a cache line */
#define MIC_AHEAD 4096 /* bytes that cover memory's latency */

/* Kernels get their variants from constant arguments, which needs inlining. So does a function that only
   prefetches: GCC finds that it has no effect, and may drop the calls. */
#define MIC_INLINE static inline __attribute__((always_inline))

/* Aligned to a line, with another of slack at the end for whole-vector loads. Large arrays ask for huge pages. */
void *MICAllocate(size_t count, size_t size);
/* Pages that are never touched cost nothing */
void *MICAllocateZeros(size_t count, size_t size);
void *MICDuplicate(const void *, size_t count, size_t size);
void  MICFree(void *);
void  MICAdviseHugePages(void *, size_t bytes);
void  MICReleaseFreePages(void); /* which the allocator would else keep for the program's life */
long  MICArraysInUse(void);

/* Pieces that lie one after another, though their total is not known beforehand. It starts as zeros. */
typedef struct {
  void **chunk;
  size_t used, size;
} MICArena;

void *MICArenaTake(MICArena *, size_t bytes, size_t expected); /* a guess at the bytes from this piece on */
void  MICArenaFree(MICArena *);

/* For one pass through an array in memory. Some processors' own prefetching reaches half the bandwidth of this. */
MIC_INLINE void MICReadAhead(const void *next, size_t bytes)
{
  for (size_t line = 0; line < bytes; line += MIC_LINE) __builtin_prefetch((const char *)next + MIC_AHEAD + line, 0, 2);
}

static inline size_t MICRoundUp(size_t n, size_t multiple)
{
  return (n + multiple - 1) / multiple * multiple;
}
