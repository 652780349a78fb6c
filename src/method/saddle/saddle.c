/*
  The method of type saddle. For [A B^T; C E], with M_A and M_S for the inverses of A and of the Schur complement:

    p = M_S g,   u = M_A (f - B^T p)

  With exact blocks GMRES would take two iterations. A solver that needs a definite operator gets it without B^T.
  Where M_S is exact for M_A, as with a few constraints, g first loses C M_A f. That takes a third of the iterations.

  Reference: Murphy, Golub and Wathen, A note on preconditioning for indefinite linear systems, SISC 21 (2000).
*/
#include "method/saddle/schur.h"
#include "method/view.h"

/* The rows of one role keep their order */
static PetscErrorCode SetOrder(MICSaddle *s, const MICSystem *system, const MICRole role[], PetscBool definite)
{
  const PetscInt n = system->layout->n;
  PetscInt       next[MIC_ROLES];

  PetscFunctionBegin;
  MICOrderDestroy(s->order);
  MICFree(s->fixed);
  PetscCall(PetscArrayzero(s->rows, MIC_ROLES));
  for (PetscInt i = 0; i < n; i++) s->rows[role[i]]++;
  s->order = MICOrderCreate(&system->rows.local, 0, false);
  s->fixed = MICAllocate((size_t)s->rows[MIC_FIXED], sizeof *s->fixed);
  MICCheckMemory(s->order && s->fixed);
  for (int r = 0; r < MIC_ROLES; r++) next[r] = r ? next[r - 1] + s->rows[r - 1] : 0;
  for (PetscInt i = 0, k = 0; i < n; i++) {
    s->order->place[i]                = next[role[i]]++;
    s->order->old[s->order->place[i]] = i;
    if (role[i] != MIC_FIXED) continue;
    s->fixed[k++] = definite ? PetscAbsScalar(MICInverseDiagonal(system, i)) : MICInverseDiagonal(system, i);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The blocks' preconditioners keep what fits their new matrices, so this refreshes too */
static PetscErrorCode SetUp(void *state, const MICTask *task, MICOutcome *outcome)
{
  MICSaddle      *s        = state;
  const PetscBool definite = (PetscBool)(task->given->needs == MIC_NEEDS_DEFINITE);
  const bool      first    = !s->order;
  MICFields       fields;

  PetscFunctionBegin;
  for (int r = 0; r < 2; r++) PetscCall(MICOperatorDestroy(&s->transposed[r]));
  PetscCall(
      MICFieldsCreate(task->system, task->hints, (PetscBool)(task->given->type == PC_MONTECARLO_SADDLE), &fields));
  s->settings    = task->system->settings;
  s->entries     = task->system->survey.entries;
  s->source      = fields.source;
  s->constraints = fields.rows[MIC_CONSTRAINT];
  if (fields.source) {
    PetscCall(SetOrder(s, task->system, fields.role, definite));
    PetscCall(MICSaddleSetBlocks(s, task, &fields, &outcome->declined));
  } else outcome->declined = "the rows do not split into a field and its constraints";
  PetscCall(MICFieldsDestroy(&fields));
  if (first && s->order) MICReleasePages(task->system);
  outcome->hermitian  = (PetscBool)(definite && s->primary.outcome.hermitian);
  outcome->restrained = s->primary.outcome.restrained;
  outcome->sign       = 1;
  for (int k = 0; k < s->terms; k++) {
    if (!s->schur[k].outcome.hermitian) outcome->hermitian = PETSC_FALSE;
    if (s->schur[k].outcome.restrained) outcome->restrained = PETSC_TRUE;
  }
  if (definite && !outcome->hermitian && !outcome->declined)
    outcome->declined = "a block is not definite, as the solver needs";
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The parts of some vectors, by roles */
typedef struct {
  int          count;
  PetscScalar *in[MIC_ROLES][MIC_COLUMNS], *out[MIC_ROLES][MIC_COLUMNS];
} Parts;

static PetscErrorCode SolveField(MICSaddle *s, MICRole role, PetscBool transpose, const Parts *v)
{
  const PetscScalar *const *in = (const PetscScalar *const *)v->in[role];

  PetscFunctionBegin;
  if (role == MIC_PRIMARY)
    PetscCall(MICPreconditionerApply(&s->primary, transpose, v->count, in, v->out[role], PETSC_FALSE));
  for (int k = 0; role == MIC_CONSTRAINT && k < s->terms; k++)
    PetscCall(MICPreconditionerApply(&s->schur[k], transpose, v->count, in, v->out[role], (PetscBool)(k > 0)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes from the right-hand sides of one role what the results of the other give */
static PetscErrorCode Couple(MICOperator block, MICRole role, const Parts *v)
{
  MICUpdate u[MIC_COLUMNS];

  for (int c = 0; c < v->count; c++)
    u[c] = (MICUpdate){.x = v->out[!role][c], .y = v->in[role][c], .alpha = -1, .add = v->in[role][c]};
  return MICOperatorApply(block, v->count, u);
}

static PetscErrorCode Substitute(MICSaddle *s, PetscBool transpose, const Parts *v)
{
  const MICOperator *block = transpose ? s->transposed : s->coupling;

  PetscFunctionBegin;
  for (int r = 0; r < 2 && transpose; r++)
    if (s->coupling[r] && !block[!r]) PetscCall(MICOperatorTranspose(s->coupling[r], &s->transposed[!r]));
  if (block[MIC_CONSTRAINT] || !block[MIC_PRIMARY]) PetscCall(SolveField(s, MIC_PRIMARY, transpose, v));
  if (block[MIC_CONSTRAINT]) PetscCall(Couple(block[MIC_CONSTRAINT], MIC_CONSTRAINT, v));
  PetscCall(SolveField(s, MIC_CONSTRAINT, transpose, v));
  if (block[MIC_PRIMARY]) PetscCall(Couple(block[MIC_PRIMARY], MIC_PRIMARY, v));
  if (block[MIC_PRIMARY]) PetscCall(SolveField(s, MIC_PRIMARY, transpose, v));
  for (int c = 0; c < v->count; c++)
    PetscCall(MICVectorUpdate(
        &s->settings, s->rows[MIC_FIXED],
        &(MICUpdate){.x = v->in[MIC_FIXED][c], .y = v->out[MIC_FIXED][c], .alpha = 1, .scale = s->fixed}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyEither(MICSaddle *s, PetscBool transpose, int count, const PetscScalar *const b[],
                                  PetscScalar *const y[], PetscBool add)
{
  Parts v = {.count = count};

  PetscFunctionBegin;
  PetscCall(MICWorkReserve(&s->work, s->order->n, 2 * (size_t)count));
  for (int c = 0; c < count; c++) {
    v.in[0][c]  = MICOrderEnter(s->order, s->settings.threads, b[c], MICWorkVector(&s->work, 2 * (size_t)c));
    v.out[0][c] = MICWorkVector(&s->work, 2 * (size_t)c + 1);
    for (int r = 1; r < MIC_ROLES; r++) {
      v.in[r][c]  = v.in[r - 1][c] + s->rows[r - 1];
      v.out[r][c] = v.out[r - 1][c] + s->rows[r - 1];
    }
  }
  PetscCall(Substitute(s, transpose, &v));
  for (int c = 0; c < count; c++) {
    MICOrderLeave(s->order, s->settings.threads, v.out[0][c], add ? v.in[0][c] : y[c]);
    if (add)
      PetscCall(MICVectorUpdate(&s->settings, s->order->n,
                                &(MICUpdate){.x = v.in[0][c], .y = y[c], .alpha = 1, .add = y[c]}));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(void *state, int count, const PetscScalar *const b[], PetscScalar *const y[], PetscBool add)
{
  return ApplyEither(state, PETSC_FALSE, count, b, y, add);
}

static PetscErrorCode ApplyTranspose(void *state, int count, const PetscScalar *const b[], PetscScalar *const y[],
                                     PetscBool add)
{
  return ApplyEither(state, PETSC_TRUE, count, b, y, add);
}

static PetscErrorCode ViewBlock(const char name[], const MICPreconditioner *M, PetscViewer viewer)
{
  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "%s, of %" PetscInt_FMT " rows:\n", name, M->layout->N));
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(MICPreconditionerView(M, viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode View(const void *state, PetscViewer viewer)
{
  const MICSaddle *s = state;

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "fields: by %s, blocks: %s\n", s->source,
                                   s->coupling[MIC_CONSTRAINT] ? "both triangles"
                                   : s->coupling[MIC_PRIMARY]  ? "upper triangle"
                                                               : "diagonal"));
  PetscCall(ViewBlock("first field", &s->primary, viewer));
  if (s->terms == 1) PetscFunctionReturn(ViewBlock("Schur complement, made column by column", s->schur, viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "least eigenvalue of its D^-1 A: about %.1e\n", (double)s->least));
  PetscCall(ViewBlock("Schur complement where the first field is viscous", &s->schur[MIC_VISCOUS], viewer));
  PetscCall(ViewBlock("Schur complement where it is a mass matrix", &s->schur[MIC_INERTIAL], viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Entries(const MICPreconditioner *M)
{
  return M->method->cost(M->state) * M->survey.entries;
}

static PetscReal Cost(const void *state)
{
  const MICSaddle *s       = state;
  PetscReal        entries = s->couplingEntries + (s->coupling[MIC_CONSTRAINT] ? 2 : 1) * Entries(&s->primary);

  for (int k = 0; k < s->terms; k++) entries += Entries(&s->schur[k]);
  return entries / s->entries;
}

static PetscErrorCode Destroy(void *state)
{
  MICSaddle *s = state;

  PetscFunctionBegin;
  PetscCall(MICPreconditionerDestroy(&s->primary));
  for (int k = 0; k < MIC_SCHUR_TERMS; k++) PetscCall(MICPreconditionerDestroy(&s->schur[k]));
  for (int r = 0; r < 2; r++) {
    PetscCall(MICOperatorDestroy(&s->coupling[r]));
    PetscCall(MICOperatorDestroy(&s->transposed[r]));
  }
  MICOrderDestroy(s->order);
  MICFree(s->fixed);
  MICWorkFree(&s->work);
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MICMethod MICSaddleMethod = {.size           = sizeof(MICSaddle),
                                   .setUp          = SetUp,
                                   .refresh        = SetUp,
                                   .apply          = Apply,
                                   .applyTranspose = ApplyTranspose,
                                   .view           = View,
                                   .cost           = Cost,
                                   .destroy        = Destroy};
