#include <stdbool.h>
#include "host.h"

#define REBUILD "petscmic was built for %s, but this program runs %s. Rebuild petscmic against the program's PETSc"

/* Handles are pointers in Open MPI and integers in MPICH's family, so PETSc's own errors, which take one, would crash
 */
static bool HasOtherMPI(void)
{
#if !defined(PETSC_HAVE_MPIUNI)
  char name[MPI_MAX_LIBRARY_VERSION_STRING + 8192] = ""; /* room for any MPI's */
  int  length;

  MPI_Get_library_version(name, &length);
#if defined(OPEN_MPI)
  const char *ours  = "Open MPI",
             *other = strstr(name, "MPICH") || strstr(name, "MVAPICH") || strstr(name, "Intel(R) MPI")
                          ? "an MPI of MPICH's family"
                          : NULL;
#else
  const char *ours = "another MPI", *other = strstr(name, "Open MPI") ? "Open MPI" : NULL;
#endif
  if (other) (void)fprintf(stderr, REBUILD "\n", ours, other);
  return other;
#else
  return false;
#endif
}

static PetscErrorCode Describe(PetscDataType scalar, PetscDataType real, size_t index, char text[64])
{
  size_t size;

  PetscFunctionBegin;
  PetscCall(PetscDataTypeGetSize(real, &size));
  PetscCall(PetscSNPrintf(text, 64, "%s scalars of %d-bit reals and %d-bit indices",
                          scalar == PETSC_COMPLEX ? "complex" : "real", 8 * (int)size, 8 * (int)index));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICCheckHost(void)
{
  PetscDataType scalar, real;
  PetscBool     found[4]; /* room for any version's */
  PetscInt      major, minor, subminor;
  size_t        index;
  char          ours[64], theirs[64];

  PetscFunctionBegin;
  if (HasOtherMPI()) exit(EXIT_FAILURE);
  PetscCall(PetscDataTypeFromString("scalar", &scalar, found));
  PetscCall(PetscDataTypeFromString("real", &real, found));
  PetscCall(PetscDataTypeGetSize(PETSC_INT, &index));
  PetscCall(Describe(PETSC_SCALAR, PETSC_REAL, sizeof(PetscInt), ours));
  PetscCall(Describe(scalar, real, index, theirs));
  PetscCheck(!strcmp(ours, theirs), PETSC_COMM_SELF, PETSC_ERR_LIB, REBUILD, ours, theirs);
  /* PETSc's private structures change with each minor release */
  PetscCall(PetscGetVersionNumber(&major, &minor, &subminor, NULL));
  PetscCall(PetscSNPrintf(ours, sizeof ours, "PETSc %d.%d.%d", PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR,
                          PETSC_VERSION_SUBMINOR));
  PetscCall(PetscSNPrintf(theirs, sizeof theirs, "PETSc %d.%d.%d", (int)major, (int)minor, (int)subminor));
  PetscCheck(major == PETSC_VERSION_MAJOR && minor == PETSC_VERSION_MINOR, PETSC_COMM_SELF, PETSC_ERR_LIB, REBUILD,
             ours, theirs);
  PetscFunctionReturn(PETSC_SUCCESS);
}
