/* The order of a set-up: survey the matrix, choose a method, build its form, and weigh its levels */
#include "montecarlo.h"

PetscErrorCode PCReset_MonteCarlo(PC pc)
{
  PC_MonteCarlo *mc = pc->data;

  PetscFunctionBegin;
  PetscCall(MICOperatorDestroy(&mc->matrix));
  PetscCall(MICOperatorDestroy(&mc->factor));
  PetscCall(MICOperatorDestroy(&mc->cofactor));
  for (int k = 0; k < 2; k++) PetscCall(MICOperatorDestroy(&mc->transposes[k]));
  PetscCall(MCTransitionsDestroy(&mc->transitions));
  PetscCall(VecDestroy(&mc->liveIn));
  PetscCall(VecDestroy(&mc->liveOut));
  PetscCall(MatDestroy(&mc->form.live));
  PetscCall(PetscFree(mc->level));
  free(mc->scale);
  free(mc->work);
  *mc = (PC_MonteCarlo){.set = mc->set, .fixedSweeps = mc->fixedSweeps, .blasHolds = mc->blasHolds};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Forgets the last matrix, but keeps the packed operators, whose patterns may serve again */
static PetscErrorCode Prepare(PC pc)
{
  PC_MonteCarlo *mc = pc->data;
  Mat            P  = pc->pmat;

  PetscFunctionBegin;
  PetscCheck(P->rmap->N == P->cmap->N, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_SIZ,
             PCMONTECARLO " needs a square matrix, not %" PetscInt_FMT " x %" PetscInt_FMT, P->rmap->N, P->cmap->N);
  int same[] = {P->rmap->n == P->cmap->n, mc->scale && mc->n == P->rmap->n};
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, same, 2, MPI_INT, MPI_LAND, PetscObjectComm((PetscObject)pc)));
  PetscCheck(same[0], PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_SIZ,
             PCMONTECARLO " needs rows and columns that are shared among the ranks alike");
  if (!same[1]) {
    PetscCall(PCReset_MonteCarlo(pc));
    mc->n     = P->rmap->n;
    mc->scale = MICAllocate((size_t)mc->n, sizeof *mc->scale);
    MICCheckMemory(mc->scale);
  }
  for (int k = 0; k < 2; k++) PetscCall(MICOperatorDestroy(&mc->transposes[k]));
  PetscCall(MCTransitionsDestroy(&mc->transitions));
  PetscCall(MatDestroy(&mc->form.live));
  PetscCall(MICSourceFromOptions(P, &mc->how));
  mc->form          = (MCForm){0};
  mc->spectrum      = (MCSpectrum){0};
  mc->chosen        = mc->set;
  mc->reason        = NULL;
  mc->rival         = HUGE_VAL;
  mc->failure[0]    = 0;
  mc->factorEntries = 0;
  pc->failedreason  = PC_NOERROR;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A reference to the matrix as AIJ, or NULL if it only multiplies */
static PetscErrorCode GetEntries(Mat P, Mat *A)
{
  PetscBool aij, stored;

  PetscFunctionBegin;
  *A = NULL;
  PetscCall(MICMatIsAIJ(P, &aij));
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)P, &stored, MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ,
                                          MATSEQSELL, MATMPISELL, MATSEQDENSE, MATMPIDENSE, MATIS, MATHYPRE, ""));
  if (aij) PetscCall(PetscObjectReference((PetscObject)(*A = P)));
  else if (stored) PetscCall(MatConvert(P, MATAIJ, MAT_INITIAL_MATRIX, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The scaled matrix, through the products of A itself */
static PetscErrorCode SetLiveForm(PC_MonteCarlo *mc, Mat A)
{
  const PetscScalar *right = mc->survey.hermitian ? mc->scale : NULL;

  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)A));
  mc->form = (MCForm){.in = mc->scale, .out = right, .left = mc->scale, .right = right, .live = A};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpUniform(PC pc, Mat A)
{
  PC_MonteCarlo *mc  = pc->data;
  MICSource      how = mc->how;

  PetscFunctionBegin;
  if (A && mc->chosen.levels) {
    how.left   = mc->form.left;
    how.right  = mc->form.right;
    how.hollow = true;
    PetscCall(MatDestroy(&mc->form.live));
    PetscCall(MICOperatorSet(A, &how, &mc->matrix));
    PetscCall(MICOperatorPlanLevels(mc->matrix, A));
    mc->form = (MCForm){.in = how.left, .out = how.right, .core = {mc->matrix}, .cores = 1, .hollow = PETSC_TRUE};
  }
  PetscCall(MCChooseWeights(pc));
  if (MCFailed(mc) || mc->levels > 1) PetscFunctionReturn(PETSC_SUCCESS);
  /* Jacobi, in one pass: the scale takes both sides */
  for (PetscInt i = 0; mc->form.out && i < mc->n; i++) mc->scale[i] *= mc->scale[i];
  PetscCall(MatDestroy(&mc->form.live));
  mc->form = (MCForm){.in = mc->scale};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fails if the ranks' entries of a factor pass the limit that docs/reference.md states, or a rank's pass PetscInt */
PetscErrorCode MCCheckEntries(PC pc, double entries, const char cure[])
{
  PC_MonteCarlo *mc    = pc->data;
  const double   limit = 1e7 + 30 * (double)mc->survey.entries;
  double         all   = entries < (double)PETSC_MAX_INT ? entries : HUGE_VAL;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_DOUBLE, MPI_SUM, PetscObjectComm((PetscObject)pc)));
  if (all > limit) MCFail(mc, "the factor would pass the limit of %.1e entries, or PetscInt. %s", limit, cure);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the length of row i in start[i + 1], and leaves the starts there, with room for the entries */
PetscErrorCode MCAllocateFactor(PC pc, const char cure[], MICCSR *rows)
{
  PetscInt *start   = (PetscInt *)rows->start;
  double    entries = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < rows->rows; i++) entries += (double)start[i + 1];
  PetscCall(MCCheckEntries(pc, entries, cure));
  if (MCFailed(pc->data)) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt i = 0; i < rows->rows; i++) start[i + 1] += start[i];
  rows->col = MICAllocate((size_t)entries, sizeof *rows->col);
  rows->val = MICAllocate((size_t)entries, sizeof *rows->val);
  MICCheckMemory(rows->col && rows->val);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Packs a factor from its local rows, and its adjoint or transpose; either result may be NULL */
static PetscErrorCode PackFactor(PC pc, const MICCSR *rows, PetscBool conjugate, MICOperator *factor,
                                 MICOperator *transpose)
{
  PC_MonteCarlo *mc = pc->data;
  Mat            F, T;

  PetscFunctionBegin;
  mc->factorEntries = (PetscLogDouble)rows->start[rows->rows] * (!!factor + !!transpose);
  PetscCall(MICMatCreateFromRows(pc->pmat->rmap, rows, &F));
  if (factor) PetscCall(MICOperatorSet(F, &mc->how, factor));
  if (transpose) {
    PetscCall((conjugate ? MatHermitianTranspose : MatTranspose)(F, MAT_INITIAL_MATRIX, &T));
    PetscCall(MICOperatorSet(T, &mc->how, transpose));
    PetscCall(MatDestroy(&T));
  }
  PetscCall(MatDestroy(&F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpPruned(PC pc, Mat A)
{
  PC_MonteCarlo  *mc     = pc->data;
  const PetscBool series = (PetscBool)(mc->chosen.sum == PC_MONTECARLO_SUM_SERIES);
  MICCSR          rows   = {0};

  PetscFunctionBegin;
  PetscCall(MatDestroy(&mc->form.live));
  mc->spectrum = (MCSpectrum){0}; /* it was that of the scaled matrix */
  PetscCall(PetscLogEventBegin(MIC_Walks, pc, 0, 0, 0));
  PetscCall(series ? MCSeriesSum(pc, A, &rows) : MCClosedSum(pc, A, &rows));
  PetscCall(PetscLogEventEnd(MIC_Walks, pc, 0, 0, 0));
  if (series) { /* its B is not symmetric, and has the sign in it */
    mc->survey.hermitian = PETSC_FALSE;
    mc->survey.sign      = 1;
  }
  const PetscBool hermitian = mc->survey.hermitian;
  if (!MCFailed(mc))
    PetscCall(PackFactor(pc, &rows, hermitian, series ? NULL : &mc->factor,
                         series      ? &mc->factor
                         : hermitian ? &mc->cofactor
                                     : NULL));
  MICCSRFree(&rows);
  if (MCFailed(mc)) PetscFunctionReturn(PETSC_SUCCESS);
  if (mc->chosen.levels ||
      (mc->chosen.weights != PC_MONTECARLO_WEIGHTS_AUTO && mc->chosen.weights != PC_MONTECARLO_WEIGHTS_NEUMANN))
    PetscCall(MICOperatorSet(A, &mc->how, &mc->matrix));
  else PetscCall(MICOperatorDestroy(&mc->matrix));
  if (hermitian)
    mc->form = (MCForm){.pre   = mc->factor,
                        .post  = mc->cofactor,
                        .core  = {mc->cofactor, mc->matrix, mc->factor},
                        .cores = mc->matrix ? 3 : 0};
  else mc->form = (MCForm){.pre = mc->factor, .core = {mc->matrix, mc->factor}, .cores = mc->matrix ? 2 : 0};
  PetscCall(MCChooseWeights(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Build(PC pc, Mat given)
{
  PC_MonteCarlo *mc = pc->data;
  Mat            A  = given; /* or its Hermitian part */

  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)A));
  PetscCall(A ? MCSurveyEntries(pc, &A) : MCSurveyShell(pc));
  if (!MCFailed(mc)) {
    PetscCall(SetLiveForm(mc, given ? given : pc->pmat));
    PetscCall(MCChooseMethod(pc));
    mc->how.single = mc->chosen.precision == PC_MONTECARLO_PRECISION_SINGLE;
  }
  if (!MCFailed(mc))
    PetscCall((mc->chosen.type == PC_MONTECARLO_UNIFORM  ? SetUpUniform
               : mc->chosen.type == PC_MONTECARLO_PRUNED ? SetUpPruned
                                                         : MCRandomSetUp)(pc, A));
  /* Far from dominance, as under strong convection, the small systems of a closed sum can be nearly singular */
  if (mc->chosen.type == PC_MONTECARLO_PRUNED && mc->spectrum.roots && mc->spectrum.residual > mc->rival) {
    mc->chosen.type = PC_MONTECARLO_UNIFORM;
    mc->reason      = "the factor of type pruned left a larger residual";
    mc->spectrum    = (MCSpectrum){0};
    PetscCall(SetLiveForm(mc, given));
    PetscCall(SetUpUniform(pc, A));
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCSetUp_MonteCarlo(PC pc)
{
  PC_MonteCarlo *mc   = pc->data;
  MPI_Comm       comm = PetscObjectComm((PetscObject)pc);
  Mat            A;

  PetscFunctionBegin;
  PetscCall(Prepare(pc));
  PetscCall(VecDestroy(&mc->liveIn));
  PetscCall(VecDestroy(&mc->liveOut));
  PetscCall(MatCreateVecs(pc->pmat, &mc->liveIn, &mc->liveOut));
  PetscCall(GetEntries(pc->pmat, &A));
  PetscCall(Build(pc, A));
  PetscCall(MatDestroy(&A));
  /* Release what this method does not use */
  if (!mc->form.cores) PetscCall(MICOperatorDestroy(&mc->matrix));
  if (!mc->form.pre) PetscCall(MICOperatorDestroy(&mc->factor));
  if (!mc->form.post) PetscCall(MICOperatorDestroy(&mc->cofactor));
  if (!mc->form.live) PetscCall(VecDestroy(&mc->liveIn));
  if (!mc->form.live) PetscCall(VecDestroy(&mc->liveOut));
  if (MCFailed(mc)) {
    pc->failedreason = PC_SETUP_ERROR;
    PetscCheck(!pc->erroriffailure, comm, PETSC_ERR_NOT_CONVERGED, PCMONTECARLO " failed: %s", mc->failure);
    PetscCall(PetscFPrintf(comm, PETSC_STDERR, PCMONTECARLO " failed: %s\n", mc->failure));
  } else if (mc->reason)
    PetscCall(PetscInfo(pc, "Type %s, because %s\n", PCMonteCarloTypes[mc->chosen.type], mc->reason));
  PetscFunctionReturn(PETSC_SUCCESS);
}
