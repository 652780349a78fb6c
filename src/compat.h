/* All that differs between the PETSc versions that we support, 3.18 and later */
#pragma once

#include <petsc/private/matimpl.h>
#include <petsc/private/kspimpl.h>

#if PETSC_VERSION_LT(3, 18, 0)
#error "petscmic needs PETSc 3.18 or later"
#endif

#if PETSC_VERSION_LT(3, 19, 0)
#define PETSC_SUCCESS 0
#endif

#if PETSC_VERSION_LT(3, 20, 0)
#define PetscAssertPointer(pointer, argument) PetscValidPointer(pointer, argument)
#endif

#if PETSC_VERSION_LT(3, 23, 0)
typedef PetscOptionItems *MICOptionItems;
#else
typedef PetscOptionItems MICOptionItems;
#endif

/* Why CG stops at an indefinite matrix */
#if PETSC_VERSION_LT(3, 19, 0)
#define MIC_NEGATIVE_CURVATURE(ksp) KSP_DIVERGED_INDEFINITE_MAT
#else
#define MIC_NEGATIVE_CURVATURE(ksp) ((ksp)->converged_neg_curve ? KSP_CONVERGED_NEG_CURVE : KSP_DIVERGED_INDEFINITE_MAT)
#endif

/* Whether that counts as convergence */
static inline PetscBool MICKSPSeeksCurvature(PETSC_UNUSED KSP ksp)
{
  return (PetscBool)(MIC_NEGATIVE_CURVATURE(ksp) > 0);
}

static inline void MICKSPCopyLeastIterations(PETSC_UNUSED KSP from, PETSC_UNUSED KSP to)
{
#if PETSC_VERSION_GE(3, 20, 0)
  to->min_it = from->min_it;
#endif
}

#define MIC_NEWEST_TESTED 26 /* minor version */

/* KSPMatSolve() calls PCApplyRichardson(), and no PCPreSolve() */
#define MIC_MATSOLVE_USES_RICHARDSON PETSC_VERSION_GE(3, 26, 0)

/* Whether a matrix that was set up without preallocation still holds its entries in a hash table */
static inline PetscBool MICMatIsHashing(Mat A)
{
#if PETSC_VERSION_LT(3, 19, 0)
  (void)A;
  return PETSC_FALSE;
#else
  return A->hash_active;
#endif
}

/* MatSetType() destroys a parallel matrix's hash table, but leaves its flag */
static inline void MICMatForgetHashing(PETSC_UNUSED Mat A)
{
#if PETSC_VERSION_GE(3, 19, 0)
  A->hash_active = PETSC_FALSE;
#endif
}

/* Before KSPMatSolveTranspose() came, KSPMatSolve() left the flag of the last KSPSolveTranspose() standing */
static inline void MICKSPBeginMatSolve(KSP ksp)
{
  if (PETSC_VERSION_LT(3, 19, 0)) ksp->transpose_solve = PETSC_FALSE;
}

/* Whether PCSetDiagonalScale() is in force */
static inline PetscBool MICPCRescales(PETSC_UNUSED PC pc)
{
  PetscBool rescales = PETSC_FALSE;

#if PETSC_VERSION_LT(3, 26, 0)
  (void)PCGetDiagonalScale(pc, &rescales);
#endif
  return rescales;
}

/* A product's data, from what PETSc hands their destructor */
static inline void *MICProductData(void *argument)
{
  return PETSC_VERSION_LT(3, 25, 0) ? argument : *(void **)argument;
}

/* A container's, likewise */
static inline void *MICContainerData(void *argument)
{
  return PETSC_VERSION_LT(3, 23, 0) ? argument : *(void **)argument;
}

static inline PetscErrorCode MICContainerSetDestroy(PetscContainer container, PetscErrorCode (*destroy)(void *))
{
#if PETSC_VERSION_LT(3, 23, 0)
  return PetscContainerSetUserDestroy(container, destroy);
#else
  return PetscContainerSetCtxDestroy(container, (PetscCtxDestroyFn *)destroy);
#endif
}

/* Whether the program has chosen how to orthogonalise. Before 3.26 that is a setting of each type. */
static inline PetscBool MICKSPHasOwnOrthogonalization(PETSC_UNUSED KSP ksp)
{
#if PETSC_VERSION_LT(3, 26, 0)
  return PETSC_FALSE;
#else
  return ksp->orthog != KSPOrthogonalizationClassicalGramSchmidt ||
         ksp->cgstype != KSP_ORTHOGONALIZATION_CGS_REFINE_NEVER;
#endif
}

/* Adds to the log's count of messages, as its wrappers of MPI do */
static inline void MICLogMessages(PETSC_UNUSED PetscLogDouble count, PETSC_UNUSED PetscLogDouble bytes)
{
#if defined(PETSC_USE_LOG) && PETSC_VERSION_LT(3, 19, 0)
  petsc_send_ct += count;
  petsc_send_len += bytes;
#elif defined(PETSC_USE_LOG)
  (void)PetscAddLogDouble(&petsc_send_ct, &petsc_send_ct_th, count);
  (void)PetscAddLogDouble(&petsc_send_len, &petsc_send_len_th, bytes);
#endif
}
