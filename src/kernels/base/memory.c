#define _GNU_SOURCE
#include <sys/mman.h>
#include "kernels/base/memory.h"
#if defined(__GLIBC__)
#include <malloc.h>
#endif

#define HUGE_PAGE ((size_t)2 << 20)

/* Spares most of the page faults of filling a new array, and of the TLB misses of reading it */
void MICAdviseHugePages(PETSC_UNUSED void *p, PETSC_UNUSED size_t bytes)
{
#if defined(MADV_HUGEPAGE)
  const size_t lead = MICRoundUp((uintptr_t)p, HUGE_PAGE) - (uintptr_t)p;

  if (bytes >= lead + HUGE_PAGE) madvise((char *)p + lead, bytes - lead, MADV_HUGEPAGE);
#endif
}

void MICReleaseFreePages(void)
{
#if defined(__GLIBC__)
  malloc_trim(0);
#endif
}

static long inUse;

static void *Count(void *p)
{
  if (p) __atomic_add_fetch(&inUse, 1, __ATOMIC_RELAXED);
  return p;
}

void *MICAllocate(size_t count, size_t size)
{
  const size_t bytes = count * size + MIC_LINE;
  void        *p;

  if (posix_memalign(&p, bytes >= HUGE_PAGE ? HUGE_PAGE : MIC_LINE, bytes)) return NULL;
  MICAdviseHugePages(p, bytes);
  return Count(p);
}

void *MICAllocateZeros(size_t count, size_t size)
{
  return Count(calloc(count, size));
}

void *MICDuplicate(const void *array, size_t count, size_t size)
{
  void *copy = MICAllocate(count, size);

  if (copy && count) memcpy(copy, array, count * size);
  return copy;
}

void MICFree(void *p)
{
  if (p) __atomic_sub_fetch(&inUse, 1, __ATOMIC_RELAXED);
  free(p);
}

long MICArraysInUse(void)
{
  return inUse;
}

/* A chunk's first line points to the chunk before it */
void *MICArenaTake(MICArena *arena, size_t bytes, size_t expected)
{
  if (!arena->chunk || arena->used + bytes > arena->size) {
    const size_t size  = MIC_LINE + PetscMax(bytes, expected);
    void       **chunk = MICAllocate(size, 1);

    if (!chunk) return NULL;
    *chunk = arena->chunk;
    *arena = (MICArena){chunk, MIC_LINE, size};
  }
  arena->used += bytes;
  return (char *)arena->chunk + arena->used - bytes;
}

void MICArenaFree(MICArena *arena)
{
  while (arena->chunk) {
    void *before = *arena->chunk;

    MICFree(arena->chunk);
    arena->chunk = before;
  }
}
