/*
  The product w = a_ij a_ji / (a_ii a_jj) is the same in any units, and under any signs of the rows. Within a definite
  field it lies between 0 and 1. Between the fields of a saddle point it is negative, or above 1 beside a negligible
  diagonal. Two sides spread from one row, breadth first: each row joins that for which its neighbours' links vote.

  Convection makes negative products too, but no two sides fit those. The first rows show that, and end the search.
*/
#include "method/saddle/signs.h"
#include "dist/exchange.h"
#include "dist/transpose.h"
#include "method/mirrors.h"
#include "method/saddle/constants.h"

enum { UNSEEN = 0, QUEUED = 2 }; /* beside the sides, 1 and -1 */
/* The last three count links: between the sides, those of them that vote for one side, and the reverse */
enum { ROWS, MISSED, LEAD, CROSSING, DISSENTING, OUTVOTED, COUNTS };

typedef struct {
  const MICRows *rows;
  PetscSF        halo;
  PetscScalar   *inverse; /* of the diagonal */
  int           *side;    /* both go on over the ghosts */
  float         *vote[2]; /* of the local and the remote entries of rows that were queued: positive for the same side */
  PetscInt      *queue, head, tail;
  double         count[COUNTS];
} Tracing;

static void Enqueue(Tracing *t, PetscInt i)
{
  const MICRows *A = t->rows;

  for (PetscInt k = A->local.start[i]; k < A->local.start[i + 1]; k++) {
    const PetscInt j = A->local.col[k];

    t->vote[0][k] = j == i || A->local.val[k] == 0 ? 0
                                                   : (float)MICKinship(t->inverse[i] * A->local.val[k],
                                                                       t->inverse[j] * MICSparseEntry(&A->local, j, i));
  }
  t->side[i]          = QUEUED;
  t->queue[t->tail++] = i;
}

static PetscErrorCode WeighRemoteLinks(Tracing *t)
{
  const MICRows *A     = t->rows;
  MICRows        outer = *A, T;

  PetscFunctionBegin;
  if (!t->halo) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc1(A->local.rows + 1, &outer.local.start));
  PetscCall(MICRowsTranspose(&outer, PETSC_FALSE, 1, &T));
  PetscCall(PetscFree(outer.local.start));
  for (PetscInt i = 0; i < A->remote.rows; i++)
    for (PetscInt k = A->remote.start[i]; k < A->remote.start[i + 1]; k++) {
      const PetscInt j = A->remote.col[k];

      t->vote[1][k] = (float)MICKinship(t->inverse[i] * A->remote.val[k],
                                        t->inverse[A->local.rows + j] * MICRowsEntry(&T, i, A->ghost[j]));
    }
  MICRowsDestroy(&T);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What those neighbours of a row that have a side say */
typedef struct {
  double sum;              /* for side 1 */
  int    links[2], kin[2]; /* to side -1 and to side 1, and how many of them vote for that side */
} Poll;

static Poll TakePoll(const Tracing *t, PetscInt i, bool remoteOnly)
{
  Poll poll = {0};

  for (int remote = remoteOnly; remote < (t->halo ? 2 : 1); remote++) {
    const MICSparse *A = remote ? &t->rows->remote : &t->rows->local;

    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) {
      const int   side = t->side[remote * t->rows->local.rows + A->col[k]];
      const float vote = t->vote[remote][k];

      if (abs(side) != 1 || fabsf(vote) < FAINT_VOTE) continue;
      poll.sum += (double)vote * side;
      poll.links[side > 0]++;
      poll.kin[side > 0] += vote > 0;
    }
  }
  return poll;
}

/* Returns the side, and counts the row */
static int Decide(Tracing *t, PetscInt i)
{
  const Poll poll = TakePoll(t, i, false);
  const int  side = poll.sum < 0 ? -1 : 1;

  t->count[ROWS]++;
  t->count[LEAD] += side;
  t->count[CROSSING] += poll.links[side < 0];
  t->count[DISSENTING] += poll.kin[side < 0];
  t->count[OUTVOTED] += poll.links[side > 0] - poll.kin[side > 0];
  return side;
}

/* With a slack of 1 this is the verdict, and with more a sign that the verdict could still be good */
static bool Fits(const double count[COUNTS], double slack)
{
  return count[DISSENTING] <= slack * MOST_DISSENT * count[CROSSING] &&
         slack * fabs(count[LEAD]) > (1 - 2 * MOST_CONSTRAINED) * count[ROWS];
}

/* Where nearly all opposed links lie within a side, they are convection's */
static bool IsHopeful(const double count[COUNTS])
{
  return Fits(count, FIRST_SLACK) && MOST_DISSENT * count[OUTVOTED] <= count[CROSSING];
}

/* Returns false if it has given up */
static bool SpreadHere(Tracing *t)
{
  const MICSparse *A = &t->rows->local;

  for (; t->head < t->tail; t->head++) {
    const PetscInt i = t->queue[t->head];

    if (t->head == FIRST_ROWS && !IsHopeful(t->count)) return false;
    t->side[i] = Decide(t, i);
    for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++)
      if (t->side[A->col[k]] == UNSEEN && fabsf(t->vote[0][k]) >= FAINT_VOTE) Enqueue(t, A->col[k]);
  }
  return true;
}

/* Until no rank has a row left that the sides have reached */
static PetscErrorCode Spread(Tracing *t, PetscBool *givenUp)
{
  enum { FINISHED, GOING_ON, GIVEN_UP };
  const PetscLayout layout = t->rows->rowLayout;
  int               state  = GOING_ON;

  PetscFunctionBegin;
  while (state == GOING_ON) {
    const bool hopeful = SpreadHere(t);

    PetscCall(MICHaloFetch(t->halo, MPI_INT, t->side, t->side + layout->n));
    for (PetscInt i = 0; t->halo && i < layout->n; i++) {
      const Poll poll = t->side[i] == UNSEEN ? TakePoll(t, i, true) : (Poll){0};

      if (poll.links[0] || poll.links[1]) Enqueue(t, i);
    }
    state = !hopeful ? GIVEN_UP : t->head < t->tail ? GOING_ON : FINISHED;
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &state, 1, MPI_INT, MPI_MAX, layout->comm));
  }
  *givenUp = (PetscBool)(state == GIVEN_UP);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Spreads from the first row that is neither seen nor settled. The side with more of that piece's rows becomes 1. */
static PetscErrorCode TracePiece(Tracing *t, const bool settled[], PetscBool *found, PetscBool *givenUp)
{
  const PetscLayout layout = t->rows->rowLayout;
  const PetscInt    before = t->tail;
  PetscInt          seed = 0, lead = 0;

  PetscFunctionBegin;
  while (seed < layout->n && (t->side[seed] != UNSEEN || settled[seed])) seed++;
  seed = seed < layout->n ? layout->rstart + seed : layout->N;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &seed, 1, MPIU_INT, MPI_MIN, layout->comm));
  *found = (PetscBool)(seed < layout->N);
  if (!*found) PetscFunctionReturn(PETSC_SUCCESS);
  if (seed >= layout->rstart && seed < layout->rend) Enqueue(t, seed - layout->rstart);
  PetscCall(Spread(t, givenUp));
  if (*givenUp) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt k = before; k < t->tail; k++) lead += t->side[t->queue[k]];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &lead, 1, MPIU_INT, MPI_SUM, layout->comm));
  if (lead >= 0) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt k = before; k < t->tail; k++) t->side[t->queue[k]] *= -1;
  PetscCall(MICHaloFetch(t->halo, MPI_INT, t->side, t->side + layout->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A row had only some of its neighbours to ask, so all ask once more */
static PetscErrorCode Confirm(Tracing *t, const bool settled[], bool smaller[])
{
  const PetscLayout layout = t->rows->rowLayout;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(t->count, COUNTS));
  for (PetscInt i = 0; i < layout->n; i++) {
    smaller[i] = t->side[i] != UNSEEN && Decide(t, i) < 0;
    t->count[MISSED] += t->side[i] == UNSEEN && !settled[i];
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, t->count, COUNTS, MPI_DOUBLE, MPI_SUM, layout->comm));
  if (!Fits(t->count, 1) || t->count[MISSED] > MOST_DISSENT * t->count[ROWS])
    PetscCall(PetscArrayzero(smaller, layout->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICTraceFields(const MICSystem *system, bool smaller[])
{
  const MICRows *A = &system->rows;
  const PetscInt n = system->layout->n, all = n + A->remote.cols;
  Tracing        t     = {.rows = A};
  PetscBool      found = PETSC_TRUE, givenUp = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(smaller, n));
  PetscCall(PetscMalloc3(MICRowsCount(A, 0, n) + 1, &t.vote[0], all + 1, &t.inverse, n + 1, &t.queue));
  PetscCall(PetscCalloc1(all + 1, &t.side));
  t.vote[1] = t.vote[0] + A->local.start[n];
  for (PetscInt i = 0; i < n; i++) t.inverse[i] = MICInverseDiagonal(system, i);
  PetscCall(MICHaloCreate(A->colLayout, A->remote.cols, A->ghost, &t.halo));
  PetscCall(MICHaloFetch(t.halo, MPIU_SCALAR, t.inverse, t.inverse + n));
  PetscCall(WeighRemoteLinks(&t));
  for (int piece = 0; piece < MOST_PIECES && found && !givenUp; piece++)
    PetscCall(TracePiece(&t, system->settled, &found, &givenUp));
  if (!givenUp) PetscCall(Confirm(&t, system->settled, smaller));

  PetscCall(PetscSFDestroy(&t.halo));
  PetscCall(PetscFree(t.side));
  PetscCall(PetscFree3(t.vote[0], t.inverse, t.queue));
  PetscFunctionReturn(PETSC_SUCCESS);
}
