#include "ksp/auto/candidates.h"
#include <petsc/private/pcimpl.h>
#include "ksp/auto/constants.h"
#include "mat/aij.h"
#include "method/constants.h"
#include "pc/setup.h"

PetscLogEvent MIC_Exact;

/* The survey is likely to call for multigrid */
static bool LooksLikeMesh(const KSP_MICAuto *a)
{
  return a->size.rows >= FEW_ROWS && (a->glance.smooth > MOSTLY || a->P->nearnullsp);
}

MICExpectation MICAutoExpect(const KSP_MICAuto *a, MICAutoCandidate kind)
{
  static const MICExpectation usual[] = {[MIC_JACOBI]       = {JACOBI_PRICE, 1},
                                         [MIC_PLAIN_FACTOR] = {PLAIN_FACTOR_PRICE, INCOMPLETE_SHARE},
                                         [MIC_INCOMPLETE]   = {INCOMPLETE_PRICE, INCOMPLETE_SHARE},
                                         [MIC_ONE_LEVEL]    = {ONE_LEVEL_PRICE, ONE_LEVEL_SHARE},
                                         [MIC_GRIDS]        = {GRIDS_PRICE, GRIDS_SHARE}};
  const bool                  gmres   = kind != MIC_JACOBI && a->method != MIC_BY_CG;

  if (kind == MIC_START) kind = LooksLikeMesh(a) ? MIC_GRIDS : MIC_INCOMPLETE;
  return (MICExpectation){usual[kind].price * MICProductWork(a->size), gmres ? GMRES_SHARE : usual[kind].share};
}

bool MICAutoSuits(const KSP_MICAuto *a, MICAutoCandidate candidate)
{
  const MICSurvey  *s     = &a->survey;
  const MICOptions *given = PCMonteCarloOptions(a->ksp->pc);

  const bool surveyed = a->record[MIC_START].standing != MIC_UNTRIED || a->candidate == MIC_START;

  if (candidate == MIC_JACOBI) return false;
  if (candidate == MIC_PLAIN_FACTOR)
    return a->glanced && a->glance.fullDiagonal && a->glance.crowding < CROWDED && a->aij && !MatIsParallelAIJ(a->P) &&
           a->roomy && given->base == PC_MONTECARLO_BASE_AUTO && (surveyed || !LooksLikeMesh(a));
  if (candidate == MIC_START) return true;
  if (candidate == a->record[MIC_START].kind || !s->hasEntries || s->lastZero >= 0) return false;
  if (candidate == MIC_INCOMPLETE) return given->base == PC_MONTECARLO_BASE_AUTO;
  if (candidate == MIC_GRIDS) return MICMayUseGrids(s, given) && MICKnowsSlowModes(s) && !a->form.indefinite;
  return true;
}

/* A cheap start needs the chance to move on */
static bool MayBeThrifty(KSP ksp)
{
  return ksp->normtype != KSP_NORM_NONE && !ksp->pc->reusepreconditioner && ksp->max_it > 2 * FIRST_LOOK;
}

/* Beside a small system's solve even a survey is dear. A norm of M r is safe only under the rule on stopping. */
MICAutoCandidate MICAutoFirstCandidate(const KSP_MICAuto *a)
{
  const KSP  ksp  = a->ksp;
  const bool safe = ksp->normtype == KSP_NORM_UNPRECONDITIONED || ksp->converged == KSPConvergedDefault;

  const bool small = a->size.entries <= FEW_ENTRIES && safe && MayBeThrifty(ksp);

  return a->steers && a->aij && (small || !a->roomy) ? MIC_JACOBI : MIC_START;
}

static MICOptions OptionsOf(const KSP_MICAuto *a)
{
  const KSPNormType norm = a->ksp->normtype;
  MICOptions        o    = *PCMonteCarloOptions(a->ksp->pc);

  o.needs = norm == KSP_NORM_UNPRECONDITIONED ? MIC_NEEDS_NOTHING : MIC_NEEDS_FAIR_NORM;
  if (a->candidate == MIC_START && MayBeThrifty(a->ksp) && !(a->accurate && LooksLikeMesh(a)))
    o.thrift =
        a->record[MIC_JACOBI].standing || a->record[MIC_PLAIN_FACTOR].standing ? MIC_THRIFT_FACTOR : MIC_THRIFT_JACOBI;
  if (a->candidate == MIC_ONE_LEVEL) o.grids = 1;
  if (a->candidate == MIC_GRIDS) o.type = PC_MONTECARLO_MULTILEVEL;
  if (a->candidate != MIC_INCOMPLETE) return o;
  o.type = PC_MONTECARLO_UNIFORM;
  o.base = PC_MONTECARLO_BASE_FACTOR;
  return o;
}

/* A Schur complement method costs and gains as grids do */
static MICAutoCandidate KindOf(const MICPreconditioner *M)
{
  const MICOptions *o = &MICPreconditionerCandidate(M)->options;

  if (o->type == PC_MONTECARLO_MULTILEVEL || o->type == PC_MONTECARLO_SADDLE) return MIC_GRIDS;
  if (o->base == PC_MONTECARLO_BASE_FACTOR) return MIC_INCOMPLETE;
  return MICPreconditionerCandidate(M)->jacobi ? MIC_JACOBI : MIC_ONE_LEVEL;
}

/* What montecarlo has given up in its own trials is not tried again */
static void NoteRefusals(KSP_MICAuto *a, const MICPreconditioner *M)
{
  const MICCandidate factor = {.options = {.type = PC_MONTECARLO_UNIFORM, .base = PC_MONTECARLO_BASE_FACTOR}};
  const MICCandidate grids  = {.options = {.type = PC_MONTECARLO_MULTILEVEL}};

  for (const MICRefusal *r = M->refusal; r < M->refusal + M->refusals; r++) {
    if (r->name == MICCandidateName(&grids)) a->record[MIC_GRIDS].standing = MIC_FAILED;
    if (r->name == MICCandidateName(&factor) && !MICHasFlow(&M->survey))
      a->record[MIC_INCOMPLETE].standing = MIC_FAILED;
  }
}

/* PETSc's ICC takes a complex matrix as symmetric. A shift would spoil the factor, so without one it fails sooner. */
static PetscErrorCode BuildPlain(KSP_MICAuto *a, char why[], size_t size)
{
  const MICGlance *g     = &a->glance;
  const bool       first = !a->sequence.solves && !a->job->begun && a->record[MIC_PLAIN_FACTOR].standing == MIC_UNTRIED;
  MICRows          rows;

  PetscFunctionBegin;
  PetscCall(MICExactRelease(&a->exact));
  PetscCall(MICMatGetRows(a->P, &rows));
  if (!a->glanced) PetscCall(MICTakeGlance(&rows, &a->glance));
  a->glanced = PETSC_TRUE;
  if (!g->fullDiagonal) PetscFunctionReturn(PetscStrncpy(why, "some rows have no diagonal", size));
  if (first && a->accurate && a->roomy && a->candidate == MIC_JACOBI &&
      LooksLikeMesh(a)) { /* which is far too long a way for Jacobi */
    a->record[MIC_JACOBI].standing = MIC_SLOW;
    a->candidate                   = MIC_START;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (first && g->coupling > TIGHT && MICAutoSuits(a, MIC_PLAIN_FACTOR)) a->candidate = MIC_PLAIN_FACTOR;
  const bool factor = a->candidate == MIC_PLAIN_FACTOR;
  MICRecord *record = &a->record[a->candidate];

  a->definite   = (PetscBool)(g->hermitian && g->oneSign);
  record->kind  = a->candidate;
  record->price = MICAutoExpect(a, a->candidate).price;
  MICAutoSpend(a, record->price);
  if (!a->plainPC) PetscCall(PCCreate(PetscObjectComm((PetscObject)a->ksp), &a->plainPC));
  PetscCall(PCSetType(a->plainPC, !factor ? PCJACOBI : a->definite && !PetscDefined(USE_COMPLEX) ? PCICC : PCILU));
  if (factor && MatIsMICCSR(a->P)) PetscCall(PCFactorSetMatSolverType(a->plainPC, MATSOLVERMIC)); /* by any name */
  PetscCall(PCFactorSetShiftType(a->plainPC, MAT_SHIFT_NONE));
  PetscCall(PCFactorSetZeroPivot(a->plainPC, 0)); /* since the default knows nothing of the units */
  PetscCall(PCSetOperators(a->plainPC, a->A, a->P));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCall(PCSetUp(a->plainPC));
  PetscCall(PetscFPTrapPop());
  if (!a->plainPC->failedreason) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCDestroy(&a->plainPC));
  PetscCall(PetscStrncpy(why, "it met a zero pivot", size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BuildMonteCarlo(KSP_MICAuto *a, char why[], size_t size)
{
  const MICOptions options = OptionsOf(a);
  MICRecord       *record  = &a->record[a->candidate];
  const bool       again   = PCMonteCarloBuilt(a->ksp->pc) && record->standing == MIC_PROVEN;

  PetscFunctionBegin;
  PetscCall(MICExactRelease(&a->exact));
  PetscCall(PCMonteCarloBuild(a->ksp->pc, &options, MICNamesType(&options) ? KSPMICAUTO " has moved on to it" : NULL));
  const MICPreconditioner *M = PCMonteCarloBuilt(a->ksp->pc);

  PetscCall(PetscStrncpy(why, M->failure.text, size));
  if (why[0]) PetscFunctionReturn(PETSC_SUCCESS);
  a->survey   = M->survey;
  a->definite = (PetscBool)(M->survey.hermitian && M->outcome.hermitian);
  NoteRefusals(a, M);

  record->kind  = KindOf(M);
  record->price = MICAutoExpect(a, record->kind).price;
  MICAutoSpend(a, record->price * (again ? REFRESH_SHARE : 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveExactly(PC pc, PetscBool transpose, Vec b, Vec x)
{
  MICExact *exact;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &exact));
  PetscCall(MICExactSolve(exact, transpose, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_Exact(PC pc, Vec b, Vec x)
{
  return SolveExactly(pc, PETSC_FALSE, b, x);
}

static PetscErrorCode PCApplyTranspose_Exact(PC pc, Vec b, Vec x)
{
  return SolveExactly(pc, PETSC_TRUE, b, x);
}

/* What montecarlo holds makes room for the factor first */
static PetscErrorCode BuildExact(KSP_MICAuto *a, double solves, char why[], size_t size)
{
  double    work = 0;
  PetscBool done;

  PetscFunctionBegin;
  if (a->steers && !a->frozen) PetscCall(PCMonteCarloDrop(a->ksp->pc));
  PetscCall(PetscLogEventBegin(MIC_Exact, 0, 0, 0, 0));
  PetscCall(MICExactCompute(&a->exact, solves, &done, &work));
  PetscCall(PetscLogEventEnd(MIC_Exact, 0, 0, 0, 0));
  MICAutoSpend(a, work);
  a->definite = a->exact.facts.definite;
  if (!done) MICExactExplain(&a->exact, why, size);
  if (!done || a->exactPC) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCCreate(PetscObjectComm((PetscObject)a->ksp), &a->exactPC));
  PetscCall(PCSetType(a->exactPC, PCSHELL));
  PetscCall(PCShellSetContext(a->exactPC, &a->exact));
  PetscCall(PCShellSetApply(a->exactPC, PCApply_Exact));
  PetscCall(PCShellSetApplyTranspose(a->exactPC, PCApplyTranspose_Exact));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICAutoBuild(KSP_MICAuto *a, double solves, char why[], size_t size)
{
  MICSequence *s = &a->sequence;

  PetscFunctionBegin;
  why[0] = 0;
  if (MICAutoIsPlain(a)) PetscCall(BuildPlain(a, why, size)); /* whose glance may call for the survey */
  if (a->candidate == MIC_EXACT) PetscCall(BuildExact(a, solves, why, size));
  else if (MICAutoUsesMonteCarlo(a)) PetscCall(BuildMonteCarlo(a, why, size));
  a->built = (PetscBool)!why[0];
  a->story.setUps++;
  s->stale       = PETSC_FALSE;
  s->staleSolves = s->proofs = 0;
  s->excess = s->lastExcess = 0;
  a->iterated = a->gain = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PC MICAutoPC(const KSP_MICAuto *a)
{
  return a->candidate == MIC_EXACT ? a->exactPC : MICAutoIsPlain(a) ? a->plainPC : a->ksp->pc;
}

void MICAutoName(const KSP_MICAuto *a, char name[], size_t size)
{
  const MICFactor *f = &a->exact.factor;

  if (a->candidate == MIC_JACOBI) (void)snprintf(name, size, "Jacobi");
  else if (a->candidate == MIC_PLAIN_FACTOR) (void)snprintf(name, size, "plain %s(0)", a->definite ? "ICC" : "ILU");
  else if (a->candidate == MIC_EXACT && !a->built) (void)snprintf(name, size, "exact factorisation");
  else if (a->candidate == MIC_EXACT)
    (void)snprintf(name, size, "exact %s (%s%s)", f->cholesky ? "Cholesky" : "LU", MICPackageName(f->package),
                   MICExactIsGathered(&a->exact) ? ", on one rank" : "");
  else if (a->steers && a->built)
    (void)snprintf(name, size, "%s", MICCandidateName(MICPreconditionerCandidate(PCMonteCarloBuilt(a->ksp->pc))));
  else (void)snprintf(name, size, "the given %s", ((PetscObject)a->ksp->pc)->type_name);
}

double MICAutoApplicationWork(const KSP_MICAuto *a)
{
  if (a->candidate == MIC_EXACT) return MICPackageQuote(a->exact.factor.package, &a->exact.facts).solve;
  if (a->candidate == MIC_JACOBI) return 0;
  if (a->candidate == MIC_PLAIN_FACTOR) return 2 * MICProductWork(a->size) + PC_VECTORS * a->size.rows;
  if (!a->steers) return FOREIGN_PC * MICProductWork(a->size);
  const MICPreconditioner *M = PCMonteCarloBuilt(a->ksp->pc);
  const MICSize kept = {a->size.rows, M->survey.hasEntries ? M->survey.entries : a->size.entries, a->size.ranks};

  return M->outcome.diagonal ? 0 : M->method->cost(M->state) * MICProductWork(kept) + PC_VECTORS * a->size.rows;
}
