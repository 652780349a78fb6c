/* Loading and registration */
#include "dist/offload/device.h"
#include "hooks/all/all.h"
#include "hooks/constructors.h"
#include "hooks/names.h"
#include "hooks/preonly.h"
#include "hooks/retype.h"
#include "host.h"
#include "ksp/auto/candidates.h"
#include "ksp/auto/micauto.h"
#include "ksp/cg/miccg.h"
#include "ksp/gmres/micgmres.h"
#include "mat/factor.h"
#include "mat/flow.h"
#include "mat/fused.h"
#include "mat/miccsr.h"
#include "method/factor/factor.h"
#include "method/inverse/inverse.h"
#include "method/multigrid/cycle.h"
#include "pc/montecarlo.h"

static PetscBool registered = PETSC_FALSE, dumps;

/* The library stays loaded after PetscFinalize(), but PETSc forgets its types */
static PetscErrorCode PetscMICFinalizePackage(void)
{
  PetscFunctionBegin;
  if (dumps && MICArraysInUse()) /* which PETSc's own list cannot show */
    PetscCall(PetscFPrintf(PETSC_COMM_SELF, PETSC_STDOUT, "[%d] petscmic: %ld arrays of the kernels were not freed\n",
                           PetscGlobalRank, MICArraysInUse()));
  PetscCall(MICFinalizeAll());
  MICForgetConstructors();
  MICDevicesClose();
  registered = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PetscMICInitializePackage - Registers the types of petscmic

  Collective

  Options Database Keys:
+ -petscmic_all                - puts our matrix and our solver in the place of the program's, wherever that is safe
. -petscmic_min_rows <n>       - the size from which it does so
. -ksp_petscmic_keep           - with a solver's prefix, leaves that one alone
. -petscmic_summary            - says at the end what each solver has asked for, what has run, and for how long
- -petscmic_shims <true,false> - whether to wrap the entries of PETSc's registries that a subclass of AIJ needs

  Level: beginner

  Note:
  A program that links the library calls this right after `PetscInitialize()`. Loading by -dll_append calls it too,
  and a second call only follows the options that have been set since.

.seealso: `MATMICCSR`, `MATSOLVERMIC`, `PCMONTECARLO`, `KSPMICAUTO`, `KSPMICCG`, `KSPMICGMRES`
@*/
PetscErrorCode PetscMICInitializePackage(void)
{
  PetscBool shims = PETSC_TRUE;

  PetscFunctionBegin;
  if (registered) PetscFunctionReturn(MICHookAll());
  PetscCall(MICCheckHost());
  registered = PETSC_TRUE;
  PetscCall(MatMICCSRRegister_Private());
  PetscCall(MatSolverTypeRegister_MIC());
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-petscmic_shims", &shims, NULL));
  if (shims) PetscCall(MICHookRetype());
  if (shims) PetscCall(MICHookNames());
  if (shims) PetscCall(MICHookPreonly());
  if (shims && PETSC_VERSION_MINOR > MIC_NEWEST_TESTED)
    PetscCall(PetscInfo(NULL, "petscmic's shims were tested up to PETSc 3.%d; -petscmic_shims 0 turns them off\n",
                        MIC_NEWEST_TESTED));
  PetscCall(MatOrderingRegister(MATORDERINGMICFLOW, MatGetOrdering_MICFlow));
  PetscCall(PCRegister(PCMONTECARLO, PCCreate_MonteCarlo));
  PetscCall(KSPRegister(KSPMICAUTO, KSPCreate_MICAuto));
  PetscCall(KSPRegister(KSPMICCG, KSPCreate_MICCG));
  PetscCall(KSPRegister(KSPMICGMRES, KSPCreate_MICGMRES));
  PetscCall(PetscLogEventRegister("MICPack", MAT_CLASSID, &MIC_Pack));
  PetscCall(PetscLogEventRegister("MICMultFused", MAT_CLASSID, &MIC_MultFused));
  PetscCall(PetscLogEventRegister("MICWalks", PC_CLASSID, &MIC_Walks));
  PetscCall(PetscLogEventRegister("MICFactor", PC_CLASSID, &MIC_Factor));
  PetscCall(PetscLogEventRegister("MICSpectrum", PC_CLASSID, &MIC_Spectrum));
  PetscCall(PetscLogEventRegister("MICLump", PC_CLASSID, &MIC_Aggregate));
  PetscCall(PetscLogEventRegister("MICCoarseSums", PC_CLASSID, &MIC_Sums));
  PetscCall(PetscLogEventRegister("MICCycle", PC_CLASSID, &MIC_Cycle));
  PetscCall(PetscLogEventRegister("MICExact", PC_CLASSID, &MIC_Exact));
  PetscCall(PetscLogEventRegister("MICToDevice", VEC_CLASSID, &MIC_ToDevice));
  PetscCall(PetscLogEventRegister("MICToHost", VEC_CLASSID, &MIC_ToHost));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-malloc_dump", &dumps));
  PetscCall(PetscRegisterFinalize(PetscMICFinalizePackage));
  PetscCall(MICHookAll());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc derives this name from the library's file name */
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_petscmic(void);
PetscErrorCode              PetscDLLibraryRegister_petscmic(void)
{
  return PetscMICInitializePackage();
}
