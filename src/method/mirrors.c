/* The owners of the links and of their mirror images each fill in a table, so that no partition changes the sample */
#include "method/mirrors.h"
#include "method/constants.h"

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
      const uint64_t hash = MICMix((uint64_t)j * VOTERS + (uint64_t)s);

      if (hash >= least || j == first + i || A->val[k] == 0) continue;
      least   = hash;
      value   = A->val[k];
      *column = j;
    }
  }
  return value;
}

enum { ALL, OPPOSED, STRONG, ONE_WAY, SKEW, EVEN, SUMS };

/* Of a_ij and a_ji, each with the inverse of its row's diagonal */
static void AddLink(const PetscScalar link[2], const PetscScalar mirror[2], double sum[SUMS])
{
  const PetscScalar c = link[0] * link[1], back = mirror[0] * mirror[1];
  const PetscReal   size = PetscAbsScalar(c),
                  unit   = PetscSqrtReal(PetscAbsScalar(link[1])) * PetscSqrtReal(PetscAbsScalar(mirror[1]));

  sum[ALL]++;
  sum[OPPOSED] += MICKinship(c, back) < -PETSC_MACHINE_EPSILON;
  sum[STRONG] += size > NOTABLE_LINK;
  sum[ONE_WAY] += size > NOTABLE_LINK && size * PetscAbsScalar(back) < FAINT_MIRROR * PetscSqr(PetscMin(1, size));
  sum[SKEW] += unit * PetscAbsScalar(link[0] - PetscConj(mirror[0]));
  sum[EVEN] += unit * (PetscAbsScalar(link[0]) + PetscAbsScalar(mirror[0]));
}

PetscErrorCode MICSampleMirrors(MICSystem *system)
{
  const PetscLayout layout = system->layout;
  PetscInt          column[VOTERS];
  PetscScalar       link[VOTERS][2] = {{0}};
  double            sum[SUMS]       = {0};

  PetscFunctionBegin;
  for (int s = 0; s < VOTERS; s++) {
    const PetscInt i = MICVoter(layout, s) - layout->rstart;

    column[s] = -1;
    if (i < 0 || i >= layout->n) continue;
    link[s][0] = PickLink(&system->rows, i, s, &column[s]);
    link[s][1] = MICInverseDiagonal(system, i);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, column, VOTERS, MPIU_INT, MPI_MAX, layout->comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, link, 2 * VOTERS, MPIU_SCALAR, MPIU_SUM, layout->comm));
  for (int s = 0; s < VOTERS; s++) {
    const PetscInt j = column[s] - layout->rstart;

    if (j < 0 || j >= layout->n) continue;
    const PetscScalar mirror[] = {MICRowsEntry(&system->rows, j, MICVoter(layout, s)), MICInverseDiagonal(system, j)};

    if (mirror[0] != 0 || !system->settled[j]) AddLink(link[s], mirror, sum); /* unless j is a fixed value */
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, SUMS, MPI_DOUBLE, MPI_SUM, layout->comm));
  system->survey.mirrors = (MICMirrors){sum[ONE_WAY] / PetscMax(1, sum[STRONG]), sum[OPPOSED] / PetscMax(1, sum[ALL]),
                                        sum[EVEN] > 0 ? sum[SKEW] / sum[EVEN] : 0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
