#include "mat/flow.h"
#include "dist/rows.h"
#include "kernels/order/flow.h"

/*MC
  MATORDERINGMICFLOW - "micflow", an ordering in which each unknown comes after those upstream of it

  Options Database Key:
. -pc_factor_mat_ordering_type micflow - use it for ILU

  Level: intermediate

  Note:
  Under pure transport with upwinding the matrix becomes block triangular, so that ILU is nearly exact. Where the flow
  circles, the weakest links are cut. It reads the values, and does not reduce fill: it is of no use to LU.

.seealso: `MatGetOrdering()`, `PCFactorSetMatOrderingType()`, `PCMONTECARLO`
M*/
PetscErrorCode MatGetOrdering_MICFlow(Mat A, PETSC_UNUSED MatOrderingType type, IS *row, IS *col)
{
  MPI_Comm  comm = PetscObjectComm((PetscObject)A);
  PetscBool aij;
  MICRows   rows;
  MICFlow   flow;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)A, MATSEQAIJ, &aij));
  PetscCheck(aij, comm, PETSC_ERR_SUP, "The ordering " MATORDERINGMICFLOW " needs an AIJ matrix, not type %s",
             ((PetscObject)A)->type_name);
  PetscCall(MICMatGetRows(A, &rows));
  MICCheckMemory(MICFlowCreate(&rows.local, &flow));
  PetscCall(ISCreateGeneral(comm, A->rmap->n, flow.old, PETSC_COPY_VALUES, row));
  PetscCall(ISDuplicate(*row, col));
  MICFlowFree(&flow);
  PetscFunctionReturn(PETSC_SUCCESS);
}
