/*
  With the scaled matrix near L U, B = U^-1 L^-1. A Hermitian one is near L P L^H, with the halves P^-1/2 L^-1 and its
  adjoint. A factor that breaks down or is unstable is made again with a larger diagonal, which in the end is Jacobi.

  Reference: Manteuffel, An incomplete factorization technique for positive definite linear systems, Math. Comp. 34.
*/
#include "method/factor/factor.h"
#include "dist/exchange.h"
#include "kernels/base/hash.h"
#include "kernels/factors/adjoint.h"
#include "kernels/factors/incomplete.h"
#include "kernels/order/flow.h"
#include "method/factor/constants.h"

PetscLogEvent MIC_Factor;

typedef struct {
  MICFactors    *packed;  /* NULL on a rank without rows */
  uint64_t       pattern; /* and all else that its layout depends on */
  PetscScalar   *root;    /* of the pivots, while there are two halves */
  PetscReal      left;    /* of a hashed vector's residual; 0 for a Hermitian matrix, whose factor is definite */
  PetscLogDouble entries;
  PetscBool      alongFlow, borrowed;
  PetscBool      onTrial; /* so that the need for a shift is the end of it */
  MICWork        work;
} Factor;

static PetscErrorCode Pack(Factor *f, const MICIncomplete *F, const PetscInt old[], const MICSettings *settings)
{
  MICTriangles T       = MICIncompleteTriangles(F);
  uint64_t     pattern = F->pattern + ((uint64_t)F->lower.rows << 20) +
                     (uint64_t)(F->hermitian + 2 * settings->single + 4 * settings->isa + 64 * settings->threads);

  PetscFunctionBegin;
  T.source = T.target = old;
  for (PetscInt p = 0; old && p < T.lower.rows; p++) pattern += MICMix(((uint64_t)p << 32) + (uint64_t)old[p]);
  f->entries = (PetscLogDouble)F->lower.start[T.lower.rows] + (PetscLogDouble)F->upper.start[T.lower.rows] +
               (PetscLogDouble)T.lower.rows;
  if (f->packed && f->pattern == pattern && MICFactorsFill(f->packed, &T)) PetscFunctionReturn(PETSC_SUCCESS);
  MICFactorsDestroy(f->packed);
  f->pattern = pattern;
  f->packed  = MICFactorsCreate(&T, settings, MIC_FACTORS_ALWAYS | (F->hermitian ? MIC_FACTORS_HERMITIAN : 0));
  MICCheckMemory(f->packed || !T.lower.rows);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscScalar RowTimes(const MICSparse *A, PetscInt i, const PetscScalar x[])
{
  PetscScalar sum = 0;

  for (PetscInt k = A->start[i]; k < A->start[i + 1]; k++) sum += A->val[k] * x[A->col[k]];
  return sum;
}

/* The share of a hashed h that h - K B h leaves. Along a flow, the links between ranks are left to the next steps. */
static PetscErrorCode Probe(Factor *f, const MICSystem *system, PetscReal *left)
{
  const MICRows *A          = &system->rows;
  const PetscInt n          = system->layout->n;
  const bool     remote     = system->layout->size > 1 && !f->alongFlow;
  PetscReal      squares[2] = {0};
  MICWork        work       = {0};

  PetscFunctionBegin;
  PetscCall(MICWorkReserve(&work, n + A->remote.cols, 2));
  PetscScalar *h = MICWorkVector(&work, 0), *z = MICWorkVector(&work, 1);

  PetscCall(MICVectorHash(&system->settings, system->layout, system->index, 0, h));
  if (n) MICFactorsSolve(f->packed, h, z);
  if (remote) PetscCall(MICRowsFetch(A, MPIU_SCALAR, z, z + n));
  for (PetscInt i = 0; i < n; i++) {
    const PetscScalar product = RowTimes(&A->local, i, z) + (remote ? RowTimes(&A->remote, i, z + n) : 0);

    squares[0] += PetscSqr(PetscAbsScalar(h[i]));
    squares[1] += PetscSqr(PetscAbsScalar(h[i] - system->scale[i] * product));
  }
  MICWorkFree(&work);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, squares, 2, MPIU_REAL, MPIU_SUM, system->layout->comm));
  *left = squares[0] > 0 ? PetscSqrtReal(squares[1] / squares[0]) : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepRoots(Factor *f, const MICIncomplete *F)
{
  PetscFunctionBegin;
  f->root = MICAllocate((size_t)F->lower.rows, sizeof *f->root);
  MICCheckMemory(f->root);
  for (PetscInt i = 0; i < F->lower.rows; i++) f->root[i] = 1 / PetscSqrtReal(PetscRealPart(F->inverse[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Along a flow it works on a permuted copy, which is gone before the packed one is made */
static PetscErrorCode Factorise(const MICSystem *system, const MICFlow *flow, PetscReal shift, PetscReal leastPivot,
                                MICIncomplete *F)
{
  const MICSurvey    *s      = &system->survey;
  MICIncompleteSource source = {
      system->rows.local, system->scale,           s->hermitian ? system->scale : NULL, s->sign, shift, leastPivot,
      flow->old != NULL,  system->settings.threads};
  PetscScalar *scale;

  PetscFunctionBegin;
  if (!flow->old) {
    MICCheckMemory(MICIncompleteCreate(&source, F));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscMalloc1(system->layout->n + 1, &scale));
  for (PetscInt p = 0; p < system->layout->n; p++) scale[p] = system->scale[flow->old[p]];
  source.left = scale;
  MICCheckMemory(MICFlowPermute(&system->rows.local, flow, &source.A) && MICIncompleteCreate(&source, F));
  MICSparseFree(&source.A);
  PetscCall(PetscFree(scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Says whether the factor with this shift is sound on all ranks. Beyond the radius it is that of a dominant matrix. */
static PetscErrorCode TryShift(Factor *f, const MICSystem *system, const MICFlow *flow, PetscReal shift, bool *sound)
{
  const bool    dominant = shift > system->survey.radius;
  MICIncomplete F;

  PetscFunctionBegin;
  PetscCall(Factorise(system, flow, shift, dominant ? 0 : LEAST_PIVOT, &F));
  if (flow->old && !f->packed) MICReleasePages(system);
  int broken = F.broken;

  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &broken, 1, MPI_INT, MPI_LOR, system->layout->comm));
  PetscCheck(!dominant || !broken, system->layout->comm, PETSC_ERR_FP,
             "The factor of a dominant matrix has overflowed");
  if (!broken) PetscCall(Pack(f, &F, flow->old, &system->settings));
  if (!broken && F.hermitian) PetscCall(KeepRoots(f, &F));
  MICIncompleteFree(&F);
  f->left = 0;
  if (!broken && !dominant && !system->survey.hermitian) PetscCall(Probe(f, system, &f->left));
  *sound = !broken && f->left <= UNSTABLE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An unstable factor overflows on its way to being found out */
static PetscErrorCode AddHalves(MICBase *base, const MICSystem *system, PETSC_UNUSED const MICOptions *options,
                                PETSC_UNUSED MICFailure *failure)
{
  Factor    *f     = base->data;
  MICFlow    flow  = {0};
  bool       sound = false;
  const bool first = !f->packed;
  double     entries;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MIC_Factor, 0, 0, 0, 0));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  MICFree(f->root);
  f->root      = NULL;
  f->alongFlow = MICHasFlow(&system->survey);
  if (f->alongFlow) MICCheckMemory(MICFlowCreate(&system->rows.local, &flow));
  while (!sound && !(f->onTrial && base->shift > 0)) {
    PetscCall(TryShift(f, system, &flow, base->shift, &sound));
    if (!sound) base->shift = PetscMax(FIRST_SHIFT, base->shift * PetscMax(SHIFT_GROWTH, base->shift));
  }
  MICFlowFree(&flow);
  if (f->alongFlow && first) MICReleasePages(system);
  PetscCall(PetscFPTrapPop());
  PetscCallMPI(MPI_Allreduce(&f->entries, &entries, 1, MPI_DOUBLE, MPI_SUM, system->layout->comm));
  base->cost               = entries / PetscMax(1, system->survey.entries);
  base->applied[MIC_LEFT]  = PETSC_TRUE;
  base->applied[MIC_RIGHT] = base->hermitian;
  PetscCall(PetscLogEventEnd(MIC_Factor, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(MICBase *base, const MICTask *task, MICOutcome *outcome)
{
  const MICOptions *o       = &task->candidate->options;
  MICSystem         ordered = {0};

  PetscFunctionBegin;
  if (!MICHasFlow(&task->system->survey)) PetscCall(MICReorder(task->ordering, task->system, NULL, &ordered));
  const MICSystem *system = ordered.layout ? &ordered : task->system;

  PetscCall(MICBaseStart(base, &MICFactorBase, system));
  Factor *f = base->data;

  f->onTrial = task->candidate->onTrial;
  PetscCall(MICBaseSetScale(base, system));
  PetscCall(AddHalves(base, system, o, task->failure));

  if (f->onTrial && base->shift > 0) outcome->declined = "it broke down or was unstable";
  else if (f->onTrial && f->left > (f->alongFlow ? MOST_LEFT_ALONG_FLOW : MOST_LEFT))
    outcome->declined = "it left too much of a residual";
  outcome->lasting = PETSC_TRUE;

  PetscCall(MICBaseNeedsMatrix(o) ? MICBaseFold(base, system, 0) : MICOperatorDestroy(&base->matrix));
  PetscCall(MICSystemDestroy(&ordered));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetTranspose(MICBase *base, const MICBase *of)
{
  *(Factor *)base->data = (Factor){
      .packed = ((Factor *)of->data)->packed, .entries = ((Factor *)of->data)->entries, .borrowed = PETSC_TRUE};
  return PETSC_SUCCESS;
}

/* One solve is cheaper than two halves */
static void MakeWhole(MICBase *base)
{
  Factor *f = base->data;

  MICFree(f->root);
  f->root                  = NULL;
  base->applied[MIC_RIGHT] = PETSC_FALSE;
}

static PetscErrorCode Solve(const MICBase *base, MICHalf half, const PetscScalar b[], PetscScalar x[])
{
  const Factor  *f = base->data;
  const PetscInt n = base->layout->n;

  PetscFunctionBegin;
  if (base->transposed) MICFactorsSolveTranspose(f->packed, b, x);
  else if (!f->root) MICFactorsSolve(f->packed, b, x);
  else if (half == MIC_LEFT) {
    MICFactorsSolveHalf(f->packed, false, b, x);
    for (PetscInt i = 0; i < n; i++) x[i] /= f->root[i];
  } else { /* the backward sweep starts with P^-1 */
    PetscCall(MICVectorUpdate(&base->settings, n, &(MICUpdate){.x = b, .y = x, .alpha = 1, .scale = f->root}));
    MICFactorsSolveHalf(f->packed, true, x, x);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(MICBase *base, MICHalf half, int count, const MICUpdate update[])
{
  Factor *f = base->data;

  PetscFunctionBegin;
  if (!base->layout->n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICWorkReserve(&f->work, base->layout->n, 1));
  for (int c = 0; c < count; c++) {
    MICUpdate  u     = update[c];
    const bool plain = u.alpha == 1 && !u.term[0] && !u.scale && !u.add;

    PetscCall(Solve(base, half, u.x, plain ? u.y : f->work.at));
    u.x = f->work.at;
    if (!plain) PetscCall(MICVectorUpdate(&base->settings, base->layout->n, &u));
  }
  PetscCall(PetscLogFlops(count * f->entries * (f->root ? 1 : 2)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void AddInfo(const MICBase *base, MatMICCSRInfo *info)
{
  const Factor *f = base->data;

  if (!f->packed || f->borrowed) return;
  info->isa     = base->settings.isa;
  info->threads = PetscMax(info->threads, PetscMax(f->packed->sweep[0].threads, f->packed->sweep[1].threads));
  info->memory += MICFactorsBytes(f->packed);
}

static PetscErrorCode View(const MICBase *base, PetscViewer viewer)
{
  const Factor *f = base->data;

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "base: factor, %s(0)%s%s\n", base->hermitian ? "ICC" : "ILU",
                                   base->layout->size > 1 ? " of each rank's block" : "",
                                   f->alongFlow ? ", ordered along the flow" : ""));
  if (base->shift > 0)
    PetscCall(PetscViewerASCIIPrintf(
        viewer, "its diagonal is raised by %g times itself, against breakdown or instability\n", (double)base->shift));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(MICBase *base)
{
  Factor *f = base->data;

  if (!f->borrowed) MICFactorsDestroy(f->packed);
  MICFree(f->root);
  MICWorkFree(&f->work);
  return PETSC_SUCCESS;
}

const MICBaseOps MICFactorBase = {.size         = sizeof(Factor),
                                  .setUp        = SetUp,
                                  .addHalves    = AddHalves,
                                  .setTranspose = SetTranspose,
                                  .makeWhole    = MakeWhole,
                                  .apply        = Apply,
                                  .addInfo      = AddInfo,
                                  .view         = View,
                                  .destroy      = Destroy};
