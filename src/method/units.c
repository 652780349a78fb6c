/*
  With d_a the geometric mean of field a's diagonal, and N_ab the sum of the moduli that tie field a to field b,

    left_a right_a d_a = 1,    left_a right_b N_ab = left_b right_a N_ba

  No change of units alters the matrix that results, and one that was symmetric before such a change becomes so again.
  The second condition is met along a tree of the strongest ties that run both ways.
*/
#include "method/units.h"
#include "kernels/base/hash.h"
#include "method/constants.h"

#define SAMPLES 1024 /* rows of each field whose diagonal counts */

typedef double Table[MIC_MOST_FIELDS][MIC_MOST_FIELDS];

/* Rows with a penalty or a fixed value say nothing of the units */
static PetscErrorCode AverageDiagonals(const MICSystem *system, PetscInt fields, double diagonal[])
{
  const PetscLayout layout                  = system->layout;
  double            sum[MIC_MOST_FIELDS][2] = {{0}};

  PetscFunctionBegin;
  for (uint64_t s = 1; s <= SAMPLES; s++)
    for (PetscInt a = 0; a < fields; a++) {
      const PetscInt i = (PetscInt)(MICMix(s) % (uint64_t)(layout->N / fields)) * fields + a - layout->rstart;

      if (i < 0 || i >= layout->n || system->settled[i]) continue;
      sum[a][0] -= log(PetscAbsScalar(MICInverseDiagonal(system, i)));
      sum[a][1]++;
    }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 2 * MIC_MOST_FIELDS, MPI_DOUBLE, MPI_SUM, layout->comm));
  for (PetscInt a = 0; a < fields; a++) diagonal[a] = sum[a][1] > 0 ? exp(sum[a][0] / sum[a][1]) : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The ratios must come out right to rounding, hence the wider sums */
static PetscErrorCode SumTies(const MICSystem *system, PetscInt fields, Table ties)
{
  const MICRows *rows                                  = &system->rows;
  const PetscInt first                                 = system->layout->rstart;
  long double    sum[MIC_MOST_FIELDS][MIC_MOST_FIELDS] = {{0}};

  PetscFunctionBegin;
  for (PetscInt i = 0; i < system->layout->n; i++) {
    double row[MIC_MOST_FIELDS] = {0};

    for (int remote = 0; remote < (rows->remote.rows ? 2 : 1); remote++) {
      const MICSparse *A = remote ? &rows->remote : &rows->local;

      for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++)
        row[(remote ? rows->ghost[A->col[k]] : first + A->col[k]) % fields] += PetscAbsScalar(A->val[k]);
    }
    for (PetscInt b = 0; b < fields; b++) sum[(first + i) % fields][b] += row[b];
  }
  for (int a = 0; a < MIC_MOST_FIELDS; a++)
    for (int b = 0; b < MIC_MOST_FIELDS; b++) ties[a][b] = (double)sum[a][b];
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, ties, MIC_MOST_FIELDS * MIC_MOST_FIELDS, MPI_DOUBLE, MPI_SUM, system->layout->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* left over right, for each field in turn, from the earlier one that it is most strongly tied to */
static void Balance(PetscInt fields, Table ties, const double diagonal[], double ratio[])
{
  for (PetscInt a = 1; a < fields; a++) {
    double strongest = 0;

    for (PetscInt b = 0; b < a; b++) {
      const double strength = ties[a][b] / diagonal[a] * (ties[b][a] / diagonal[b]);

      if (strength <= 2 * strongest) continue; /* so that rounding does not decide among equals */
      strongest = strength;
      ratio[a]  = ratio[b] * (ties[b][a] / ties[a][b]);
    }
  }
}

static double Spread(PetscInt fields, const double value[])
{
  double least = value[0], most = value[0];

  for (PetscInt a = 1; a < fields; a++) {
    least = PetscMin(least, value[a]);
    most  = PetscMax(most, value[a]);
  }
  return least > 0 ? most / least : 0;
}

PetscErrorCode MICFindUnits(const MICSystem *system, PetscInt fields, PetscReal left[], PetscReal right[],
                            PetscBool *differ)
{
  double diagonal[MIC_MOST_FIELDS] = {0}, ratio[MIC_MOST_FIELDS] = {0};
  Table  ties;

  PetscFunctionBegin;
  *differ = PETSC_FALSE;
  if (fields < 2 || fields > MIC_MOST_FIELDS || system->layout->N < fields) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AverageDiagonals(system, fields, diagonal));
  if (Spread(fields, diagonal) == 0) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt a = 0; a < fields; a++) ratio[a] = 1;
  if (!system->survey.hermitian) {
    PetscCall(SumTies(system, fields, ties));
    Balance(fields, ties, diagonal, ratio);
  }
  for (PetscInt a = 0; a < fields; a++) {
    left[a]  = sqrt(ratio[a]) / sqrt(diagonal[a]);
    right[a] = left[a] / ratio[a];
  }
  *differ = (PetscBool)(Spread(fields, diagonal) > UNEVEN_FIELDS || Spread(fields, ratio) > LOPSIDED_FIELDS);
  PetscFunctionReturn(PETSC_SUCCESS);
}
