/* Loading and registration */
#include "mat/miccsr.h"
#include "mat/shims/names.h"
#include "mat/shims/retype.h"
#include "method/lumping.h"
#include "method/method.h"
#include "pc/montecarlo.h"

static PetscBool registered = PETSC_FALSE, dumps;

/* The library stays loaded after PetscFinalize(), but PETSc forgets its types */
static PetscErrorCode PetscMICFinalizePackage(void)
{
  PetscFunctionBegin;
  if (dumps && MICArraysInUse()) /* which PETSc's own list cannot show */
    PetscCall(PetscFPrintf(PETSC_COMM_SELF, PETSC_STDOUT, "[%d] petscmic: %ld arrays of the kernels were not freed\n",
                           PetscGlobalRank, MICArraysInUse()));
  registered = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PetscMICInitializePackage(void)
{
  PetscInt major, minor, subminor;

  PetscFunctionBegin;
  if (registered) PetscFunctionReturn(PETSC_SUCCESS);
  /* The loader does not compare versions, and PETSc's private structures change with each minor release */
  PetscCall(PetscGetVersionNumber(&major, &minor, &subminor, NULL));
  PetscCheck(major == PETSC_VERSION_MAJOR && minor == PETSC_VERSION_MINOR, PETSC_COMM_SELF, PETSC_ERR_LIB,
             "petscmic was built for PETSc %d.%d.%d, but this program runs PETSc %d.%d.%d. Rebuild petscmic against it",
             PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, PETSC_VERSION_SUBMINOR, (int)major, (int)minor, (int)subminor);
  registered = PETSC_TRUE;
  PetscCall(MatMICCSRRegister_Private());
  PetscCall(MICShimRetype());
  PetscCall(MICShimNames());
  PetscCall(PCRegister(PCMONTECARLO, PCCreate_MonteCarlo));
  PetscCall(PetscLogEventRegister("MICPack", MAT_CLASSID, &MIC_Pack));
  PetscCall(PetscLogEventRegister("MICWalks", PC_CLASSID, &MIC_Walks));
  PetscCall(PetscLogEventRegister("MICSpectrum", PC_CLASSID, &MIC_Spectrum));
  PetscCall(PetscLogEventRegister("MICLump", PC_CLASSID, &MIC_Lump));
  PetscCall(PetscLogEventRegister("MICCoarseSums", PC_CLASSID, &MIC_Sums));
  PetscCall(PetscLogEventRegister("MICCycle", PC_CLASSID, &MIC_Cycle));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-malloc_dump", &dumps));
  PetscCall(PetscRegisterFinalize(PetscMICFinalizePackage));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc derives this name from the library's file name */
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_petscmic(void);
PetscErrorCode              PetscDLLibraryRegister_petscmic(void)
{
  return PetscMICInitializePackage();
}
