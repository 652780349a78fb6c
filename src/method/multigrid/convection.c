/*
  Sums over aggregates overstate diffusion by about the aggregates' width, and have convection right. So each grid
  would be more diffusive than the last, and none would carry an error along the streamlines. The skew part of each link
  is therefore raised by that width, for as long as the link stays one of diffusion.

  That adds some d to a row's sum, and -d to its column's. The diagonal takes it back from whichever of the two is
  nearer zero, so that constants stay null vectors on their side.
*/
#include "method/multigrid/convection.h"
#include "dist/transpose.h"
#include "kernels/base/team.h"
#include "method/multigrid/constants.h"

typedef struct {
  PetscReal diagonal;
  PetscReal row, hermitian, added; /* the row sums of A, of its Hermitian part, and of what it has gained */
} Sums;

/* Diffusion gives a link the sign that its diagonal has not */
static PetscReal Gain(PetscReal diagonal, PetscReal even, PetscReal skew)
{
  const PetscReal room = PetscMax(0, MOST_SKEW * (diagonal > 0 ? -even : even) - PetscAbsReal(skew));

  return PetscClipInterval((OVERSTATED - 1) * skew, -room, room);
}

/* The Hermitian part has every entry of A */
static void BalanceRow(const MICRows *A, const MICRows *H, bool remote, PetscInt i, Sums *sums)
{
  const MICSparse *a = remote ? &A->remote : &A->local, *h = remote ? &H->remote : &H->local;

  for (PetscInt k = a->start[i], at = h->start[i]; at < h->start[i + 1]; at++) {
    const PetscReal even = PetscRealPart(h->val[at]);

    sums->hermitian += even;
    if (k == a->start[i + 1] || (remote ? A->ghost[a->col[k]] != H->ghost[h->col[at]] : a->col[k] != h->col[at]))
      continue;
    const PetscReal gain = Gain(sums->diagonal, even, PetscRealPart(a->val[k]) - even);

    sums->row += PetscRealPart(a->val[k]);
    sums->added += gain;
    a->val[k++] += gain;
  }
}

typedef struct {
  const MICRows *A, *H;
} Balancing;

static bool BalanceRows(void *context, PETSC_UNUSED int thread, PetscInt first, PetscInt end)
{
  const MICRows   *A = ((Balancing *)context)->A, *H = ((Balancing *)context)->H;
  const MICSparse *local = &A->local;

  for (PetscInt i = first; i < end; i++) {
    const PetscInt diagonal = MICLowerBound(local->col, local->start[i], local->start[i + 1], i);

    if (diagonal == local->start[i + 1] || local->col[diagonal] != i) continue;
    Sums sums = {.diagonal = PetscRealPart(local->val[diagonal])};

    BalanceRow(A, H, false, i, &sums);
    if (A->remote.rows) BalanceRow(A, H, true, i, &sums);
    const PetscReal row = PetscAbsReal(sums.row), column = PetscAbsReal(2 * sums.hermitian - sums.row);
    const PetscReal all = row + column + ZERO_SUM * PetscAbsScalar(local->val[diagonal]);

    if (all > 0) local->val[diagonal] += sums.added * (2 * (row / all) - 1);
  }
  return true;
}

PetscErrorCode MICBalanceConvection(const MICRows *A, int threads)
{
  const PetscInt n = A->local.rows;
  MICRows        H;

  PetscFunctionBegin;
  PetscCall(MICRowsHermitianPart(A, threads, &H));
  MICDeal(MICThreadsFor(threads, 10.0 * (double)MICRowsCount(A, 0, n)), n, MIC_EVEN_SHARES, BalanceRows,
          &(Balancing){A, &H});
  MICRowsDestroy(&H);
  PetscFunctionReturn(PETSC_SUCCESS);
}
