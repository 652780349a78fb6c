/*
  A packed block: one rank's share of a sparse matrix, cut into tiles of rows, each in the format that suits it.

  Everything in this folder works on plain arrays and calls neither PETSc nor MPI, so it may run inside OpenMP regions.
  Functions that allocate return NULL or false when memory runs out.
*/
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <petscmic.h>

/* Compressed rows, with ascending columns in each */
typedef struct {
  PetscInt           rows, cols;
  const PetscInt    *start, *col;
  const PetscScalar *val;
} MICCSR;

/* What to pack, and how */
typedef struct {
  MICCSR             csr;
  const PetscScalar *left, *right; /* scale the rows and the columns, unless NULL */
  bool               hollow;       /* take the diagonal as zero */
  bool               single;       /* round the values to single precision */
  bool               snapshot;     /* keep no reference to csr; the three changes above need this */
  MatMICCSRFormat    format;
  MatMICCSRISA       isa; /* resolved, and supported */
  int                threads;
} MICSource;

#define MIC_TERMS 3

/* y = add + scale .* (alpha A x + sum_k beta[k] term[k]). NULL drops add or scale, and ends the terms.
   y may be add or a term, but not x. */
typedef struct {
  const PetscScalar *x;
  PetscScalar       *y;
  PetscScalar        alpha, beta[MIC_TERMS];
  const PetscScalar *term[MIC_TERMS], *scale, *add;
} MICUpdate;

typedef struct MICBlock     MICBlock;
typedef struct MICWavefront MICWavefront;
typedef struct MICColors    MICColors;
typedef void                MICVisitor(void *context, PetscInt row, PetscInt col, PetscScalar value);

/* isa.c */
bool         MICISASupported(MatMICCSRISA);
MatMICCSRISA MICISAResolve(MatMICCSRISA);

/* pack.c. Refreshing takes new values and returns false, leaving a block fit only to destroy, if more has changed. */
MICBlock *MICBlockCreate(const MICSource *);
bool      MICBlockRefresh(MICBlock *, const MICSource *);
void      MICBlockDestroy(MICBlock *);
void      MICBlockAddInfo(const MICBlock *, MatMICCSRInfo *);
void      MICBlockVisit(const MICBlock *snapshot, MICVisitor *, void *context);

/* apply.c: independent updates, for one pass over the matrix */
#define MIC_COLUMNS 8 /* the most updates in a call */
void MICBlockApply(MICBlock *, int count, const MICUpdate[]);

/* vector.c, with the threads and instruction set of how: an update with A = I, where y may be x; dot[k] = v[k]^H w */
#define MIC_DOTS 8 /* the most in a call */
void MICVectorUpdate(const MICSource *how, PetscInt n, const MICUpdate *);
void MICVectorDots(const MICSource *how, PetscInt n, int count, const PetscScalar *const v[], const PetscScalar w[],
                   PetscScalar dot[]);

/* wavefront.c: updates of which each reads the one before. Creation returns NULL where a wavefront cannot help. */
MICWavefront *MICWavefrontCreate(const MICBlock *, const MICCSR *, const bool boundary[]);
void          MICWavefrontDestroy(MICWavefront *);
int           MICWavefrontDepth(const MICWavefront *);
void          MICWavefrontRunAhead(MICWavefront *, int levels, const MICUpdate[]);
void          MICWavefrontCatchUp(const MICWavefront *, int level, const MICUpdate *);

/* multicolor.c: relaxation of a square block with a full diagonal */
MICColors *MICColorsCreate(const MICBlock *, const MICCSR *);
void       MICColorsDestroy(MICColors *);
double     MICColorsMemory(const MICColors *);
void       MICColorsRelax(const MICColors *, const PetscScalar b[], PetscReal omega, PetscReal shift, bool forward,
                          bool backward, bool fromZero, PetscScalar x[]);

/* csr.c. Large arrays ask for huge pages; all are aligned to a cache line, and released by free(). */
void *MICAllocate(size_t count, size_t size);
void  MICAdviseHugePages(void *, size_t bytes);
bool  MICCSRTranspose(const MICCSR *, MICCSR *);
void  MICCSRFree(MICCSR *);

/* The first position in the ascending list[begin..end) that holds at least key */
static inline PetscInt MICLowerBound(const PetscInt list[], PetscInt begin, PetscInt end, PetscInt key)
{
  while (begin < end) {
    const PetscInt middle = begin + (end - begin) / 2;

    if (list[middle] < key) begin = middle + 1;
    else end = middle;
  }
  return begin;
}

/* Whether rows i and i + 1 have one pattern, as the unknowns of a node do */
static inline bool MICRowsAlike(const MICCSR *A, PetscInt i)
{
  const PetscInt *start = A->start + i, length = start[1] - start[0];

  return start[2] - start[1] == length &&
         (!length || (A->col[start[0]] == A->col[start[1]] &&
                      !memcmp(A->col + start[0], A->col + start[1], (size_t)length * sizeof *A->col)));
}

/* A bijection under which each bit of the input flips about half of the output's (the SplitMix64 finaliser) */
static inline uint64_t MICMix(uint64_t z)
{
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9u;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebu;
  return z ^ (z >> 31);
}

/* Waking a team costs about as much as this many cycles of work in each thread */
#define MIC_CYCLES_PER_THREAD 20000.0

/* How many of the threads a job of so many cycles is worth */
static inline int MICThreadsFor(int threads, double cycles)
{
  return (int)PetscMax(1, PetscMin(threads, cycles / MIC_CYCLES_PER_THREAD));
}
