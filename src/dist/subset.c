#include "dist/subset.h"

PetscErrorCode MICCommCreateStrided(MPI_Comm comm, PetscMPIInt stride, MPI_Comm *subset)
{
  PetscMPIInt rank, ranks, tag;
  MPI_Group   all, some;
  MPI_Comm    outer;

  PetscFunctionBegin;
  *subset = MPI_COMM_NULL;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscCall(PetscCommGetNewTag(comm, &tag));
  if (rank % stride) PetscFunctionReturn(PETSC_SUCCESS);
  if (stride >= ranks) PetscFunctionReturn(PetscCommDuplicate(PETSC_COMM_SELF, subset, NULL));
  PetscCallMPI(MPI_Comm_group(comm, &all));
  PetscCallMPI(MPI_Group_range_incl(all, 1, (int[][3]){{0, ranks - 1, stride}}, &some));
  PetscCallMPI(MPI_Comm_create_group(comm, some, tag, &outer));
  PetscCall(PetscCommDuplicate(outer, subset, NULL));
  PetscCallMPI(MPI_Comm_free(&outer));
  PetscCallMPI(MPI_Group_free(&some));
  PetscCallMPI(MPI_Group_free(&all));
  PetscFunctionReturn(PETSC_SUCCESS);
}
