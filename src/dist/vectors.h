/* Operations on vectors that give the same bits on any number of threads, as a threaded BLAS does not. They run on a
   device if their vectors have been placed there. */
#pragma once

#include "dist/offload/placement.h"
#include "dist/rows.h"
#include "kernels/base/settings.h"
#include "kernels/base/update.h"

/* An update with A = I and no dot products, where y may be x */
PetscErrorCode MICVectorUpdate(const MICSettings *, PetscInt n, const MICUpdate *);
/* dot[k] = v[k]^H w. Collective. */
PetscErrorCode MICVectorDots(const MICSettings *, PetscLayout, PetscInt count, const PetscScalar *const v[],
                             const PetscScalar w[], PetscScalar dot[]);
PetscErrorCode MICVectorScaledNorm(const MICSettings *, PetscLayout, const PetscScalar scale[], const PetscScalar v[],
                                   PetscReal *); /* of vectors on the host */

/* These two sum over this rank alone. Their sums are known only after the third, which waits for a device. */
PetscErrorCode MICVectorLocalDots(const MICSettings *, PetscInt n, PetscInt count, const PetscScalar *const v[],
                                  const PetscScalar w[], PetscScalar dot[]);
PetscErrorCode MICVectorStep(const MICSettings *, PetscInt n, const MICStep *, PetscScalar sum[MIC_STEP_SUMS]);
PetscErrorCode MICVectorReduce(PetscLayout, PetscInt count, PetscScalar sum[]); /* over the ranks */
/* Entries in [-1/2, 1/2) that depend on the seed and the global indices alone */
PetscErrorCode MICVectorHash(const MICSettings *, PetscLayout, const PetscInt index[], PetscInt seed, PetscScalar v[]);

/* Vectors that start on cache lines, and not all in one cache set. Those that are never touched cost nothing. */
typedef struct {
  PetscScalar *at;
  size_t       stride, vectors;
} MICWork;

PetscErrorCode MICWorkReserve(MICWork *, PetscInt n, size_t vectors);               /* may lose their contents */
PetscErrorCode MICWorkPlace(MICWork *, PetscInt n, size_t vectors, MICPlacement *); /* no more may then be reserved */
void           MICWorkFree(MICWork *);

static inline PetscScalar *MICWorkVector(const MICWork *work, size_t k)
{
  return work->at + work->stride * k;
}
