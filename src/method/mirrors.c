/* The owners of the links and of their mirror images each fill in a table, so that no partition changes the sample */
#include "method/mirrors.h"
#include "kernels/base/hash.h"
#include "method/constants.h"

#define LINKS 256

static PetscInt SampledRow(PetscLayout layout, int s)
{
  return (PetscInt)(MICMix((uint64_t)s + 1) % (uint64_t)layout->N);
}

/* The nonzero entry off the diagonal whose column has the least hash; its column is -1 if there is none */
static PetscScalar PickLink(const MICRows *rows, PetscInt i, int s, PetscInt *column)
{
  const PetscInt first = rows->rowLayout->rstart;
  uint64_t       least = UINT64_MAX;
  PetscScalar    value = 0;

  for (int remote = 0; remote < (rows->remote.rows ? 2 : 1); remote++) {
    const MICSparse *A = remote ? &rows->remote : &rows->local;

    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
      const PetscInt j    = remote ? rows->ghost[A->col[k]] : first + A->col[k];
      const uint64_t hash = MICMix((uint64_t)j * LINKS + (uint64_t)s);

      if (hash >= least || j == first + i || A->val[k] == 0) continue;
      least   = hash;
      value   = A->val[k];
      *column = j;
    }
  }
  return value;
}

PetscErrorCode MICSampleMirrors(MICSystem *system)
{
  enum { ALL, OPPOSED, STRONG, ONE_WAY, COUNTS };
  const PetscLayout layout = system->layout;
  PetscInt          column[LINKS];
  PetscScalar       link[LINKS]   = {0};
  int               count[COUNTS] = {0};

  PetscFunctionBegin;
  for (int s = 0; s < LINKS; s++) {
    const PetscInt i = SampledRow(layout, s) - layout->rstart;

    column[s] = -1;
    if (i >= 0 && i < layout->n) link[s] = MICInverseDiagonal(system, i) * PickLink(&system->rows, i, s, &column[s]);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, column, LINKS, MPIU_INT, MPI_MAX, layout->comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, link, LINKS, MPIU_SCALAR, MPIU_SUM, layout->comm));
  for (int s = 0; s < LINKS; s++) {
    const PetscInt j = column[s] - layout->rstart;

    if (j < 0 || j >= layout->n) continue;
    const PetscScalar mirror = MICInverseDiagonal(system, j) * MICRowsEntry(&system->rows, j, SampledRow(layout, s));

    if (mirror == 0 && system->settled[j]) continue; /* a fixed value */
    const PetscReal size = PetscAbsScalar(link[s]);

    count[ALL]++;
    count[OPPOSED] += MICKinship(link[s], mirror) < -PetscSqr(PETSC_SQRT_MACHINE_EPSILON);
    count[STRONG] += size > NOTABLE_LINK;
    count[ONE_WAY] += size > NOTABLE_LINK && size * PetscAbsScalar(mirror) < FAINT_MIRROR * PetscSqr(PetscMin(1, size));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, count, COUNTS, MPI_INT, MPI_SUM, layout->comm));
  system->survey.opposed = (PetscReal)count[OPPOSED] / PetscMax(1, count[ALL]);
  system->survey.oneWay  = (PetscReal)count[ONE_WAY] / PetscMax(1, count[STRONG]);
  PetscFunctionReturn(PETSC_SUCCESS);
}
