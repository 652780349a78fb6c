/*
  The Schur complement of [A B^T; C E] is S = E - C A^-1 B^T. With D the diagonal of A, and G = -C D^-1 B^T,

    S^-1 ~ (E + diag(G) / 0.35)^-1 + (E + G / lambda)^-1,        lambda = the least eigenvalue of D^-1 A

  The first term has the pressure's mass matrix, which is right where A is viscous. The second has its Laplacian, which
  is right where A is a mass matrix. Each is small where the other is right. No unit or sign of a field changes either.

  Reference: Cahouet and Chabard, Some fast 3D finite element solvers for the generalized Stokes problem, IJNMF 8
  (1988).
*/
#include "method/saddle/schur.h"
#include "method/saddle/blocks.h"
#include "method/saddle/constants.h"

/* The coordinates of the primary rows, a point for each */
static PetscErrorCode RestrictPoints(const MICHints *whole, PetscLayout layout, const MICSaddle *s, MICHints *part)
{
  const PetscInt n = s->rows[MIC_PRIMARY], dimension = whole->dimension;
  PetscInt       each;

  PetscFunctionBegin;
  if (!dimension) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICRowsPerPoint(whole, layout, &each));
  part->dimension = dimension;
  part->points    = each ? n : whole->points; /* they may be the primary field's own */
  PetscCall(PetscMalloc1(part->points * dimension + 1, &part->xyz));
  for (PetscInt p = 0; p < part->points; p++)
    PetscCall(PetscArraycpy(part->xyz + p * dimension, whole->xyz + (each ? s->order->old[p] / each : p) * dimension,
                            dimension));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without the modes that vanish there, such as a constant pressure */
static PetscErrorCode RestrictModes(MatNullSpace space, PetscLayout layout, const MICSaddle *s, MICModes *modes)
{
  const PetscInt n                    = s->rows[MIC_PRIMARY];
  int            used[MIC_MOST_MODES] = {0};
  MICModes       whole                = {0};

  PetscFunctionBegin;
  if (space) PetscCall(MICModesRead(space, layout->n, &whole));
  if (!whole.value) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt p = 0; p < n; p++)
    for (int c = 0; c < whole.count; c++) used[c] |= whole.value[(size_t)s->order->old[p] * whole.count + c] != 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, used, whole.count, MPI_INT, MPI_LOR, layout->comm));
  size_t at = 0;

  for (PetscInt p = 0; p < n; p++) /* in place, since the rows ascend */
    for (int c = 0; c < whole.count; c++)
      if (used[c]) whole.value[at++] = whole.value[(size_t)s->order->old[p] * whole.count + c];
  *modes = (MICModes){.given = PETSC_TRUE, .value = whole.value};
  for (int c = 0; c < whole.count; c++) modes->count += used[c];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes over the block */
static PetscErrorCode SetPrimary(MICSaddle *s, const MICTask *task, const MICFields *fields, const MICOptions *options,
                                 MICBlocks *blocks)
{
  const PetscLayout layout = blocks->layout[MIC_PRIMARY];
  MICHints          hints  = {.node = fields->node};

  PetscFunctionBegin;
  PetscCall(MICBlockToMat(layout, layout, &blocks->block[MIC_PRIMARY][MIC_PRIMARY], &hints.mat));
  PetscCall(MatSetNearNullSpace(hints.mat, fields->modes));
  PetscCall(RestrictPoints(task->hints, task->system->layout, s, &hints));
  if (!fields->modes) PetscCall(RestrictModes(task->hints->mat->nearnullsp, task->system->layout, s, &hints.modes));
  PetscCall(MICPreconditionerSet(&s->primary, &hints, options, &s->settings));
  MICFree(hints.modes.value);
  PetscCall(PetscFree(hints.xyz));
  PetscCall(MatDestroy(&hints.mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes over the block */
static PetscErrorCode SetTerm(MICSaddle *s, PetscLayout layout, MICBlock *block, const MICOptions *options)
{
  MICHints hints = {0};

  PetscFunctionBegin;
  PetscCall(MICBlockToMat(layout, layout, block, &hints.mat));
  PetscCall(MICPreconditionerSet(&s->schur[s->terms++], &hints, options, &s->settings));
  PetscCall(MatDestroy(&hints.mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Inverse iteration, v = M D v, in the norm of |D|. A start of one sign has much of the smoothest mode in it.
   That mode runs along the streamlines. A pressure gradient does not, and feels convection times its wave number. */
static PetscErrorCode FindLeast(MICSaddle *s, PetscLayout layout, const PetscScalar diagonal[])
{
  PetscReal before = 1, norm = 1;
  MICWork   work = {0};

  PetscFunctionBegin;
  PetscCall(MICWorkReserve(&work, layout->n, 3));
  PetscScalar *root = MICWorkVector(&work, 0), *v = MICWorkVector(&work, 1), *h = MICWorkVector(&work, 2);

  PetscCall(MICVectorHash(&s->primary.settings, layout, NULL, 0, v));
  for (PetscInt i = 0; i < layout->n; i++) {
    root[i] = PetscSqrtReal(PetscAbsScalar(diagonal[i]));
    v[i]    = (1 + v[i]) / root[i];
  }
  for (int step = 0; step < INVERSE_STEPS; step++) {
    PetscCall(MICVectorUpdate(&s->settings, layout->n, &(MICUpdate){.x = v, .y = h, .alpha = 1, .scale = diagonal}));
    PetscCall(MICPreconditionerApply(&s->primary, PETSC_FALSE, 1, (const PetscScalar *[]){h}, &v, PETSC_FALSE));
    before = norm;
    PetscCall(MICVectorScaledNorm(&s->settings, layout, root, v, &norm));
  }
  s->least = norm > before ? before / norm : 1;
  s->least += CONVECTIVE_WEIGHT * s->primary.survey.mirrors.skew * PetscSqrtReal(s->least);
  MICWorkFree(&work);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It divides the rows of B^T by the diagonal */
static PetscErrorCode SetFormula(MICSaddle *s, const MICSystem *system, const MICOptions *options,
                                 const MICBlocks *blocks, Mat upper, Mat lower)
{
  const PetscLayout layout = blocks->layout[MIC_CONSTRAINT];
  const MICBlock   *E      = &blocks->block[MIC_CONSTRAINT][MIC_CONSTRAINT];
  MICBlock          G, mass, term;
  PetscScalar      *d;
  Vec               diagonal;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(upper, NULL, &diagonal));
  PetscCall(VecGetArrayWrite(diagonal, &d));
  for (PetscInt p = 0; p < s->rows[MIC_PRIMARY]; p++) d[p] = 1 / MICInverseDiagonal(system, s->order->old[p]);
  PetscCall(FindLeast(s, blocks->layout[MIC_PRIMARY], d));
  for (PetscInt p = 0; p < s->rows[MIC_PRIMARY]; p++) d[p] = -1 / d[p];
  PetscCall(VecRestoreArrayWrite(diagonal, &d));
  PetscCall(MatDiagonalScale(upper, diagonal, NULL));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(MICBlockMultiply(lower, upper, &s->settings, &G));
  PetscCall(MICBlockDiagonal(&G, &mass));
  PetscCall(MICBlockAdd(E, 1 / VISCOUS_WEIGHT, &mass, &term));
  PetscCall(SetTerm(s, layout, &term, options));
  PetscCall(MICBlockAdd(E, 1 / s->least, &G, &term));
  MICBlockFree(&mass);
  MICBlockFree(&G);
  PetscCall(SetTerm(s, layout, &term, options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Column j of C M B^T, with M for A^-1 */
static PetscErrorCode ProbeColumn(MICSaddle *s, Mat upper, Mat lower, PetscInt j, Vec u[2], Vec column)
{
  const PetscScalar *b;
  PetscScalar       *y;

  PetscFunctionBegin;
  PetscCall(MatGetColumnVector(upper, u[0], j));
  PetscCall(VecGetArrayRead(u[0], &b));
  PetscCall(VecGetArrayWrite(u[1], &y));
  PetscCall(MICPreconditionerApply(&s->primary, PETSC_FALSE, 1, &b, &y, PETSC_FALSE));
  PetscCall(VecRestoreArrayWrite(u[1], &y));
  PetscCall(VecRestoreArrayRead(u[0], &b));
  PetscCall(MatMult(lower, u[1], column));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A small Schur complement is made column by column, and multigrid solves so small a matrix exactly */
static PetscErrorCode SetDense(MICSaddle *s, MICOptions options, MICBlocks *blocks, Mat upper, Mat lower)
{
  const PetscLayout layout = blocks->layout[MIC_CONSTRAINT];
  const PetscReal   sign   = options.needs == MIC_NEEDS_DEFINITE ? s->primary.outcome.sign : 1;
  MICHints          hints  = {0};
  Mat               E;
  Vec               u[2], column;

  PetscFunctionBegin;
  PetscCall(MICBlockToMat(layout, layout, &blocks->block[MIC_CONSTRAINT][MIC_CONSTRAINT], &E));
  PetscCall(MatConvert(E, MATDENSE, MAT_INITIAL_MATRIX, &hints.mat));
  PetscCall(MatCreateVecs(lower, &u[0], &column));
  PetscCall(VecDuplicate(u[0], &u[1]));
  for (PetscInt j = 0; j < layout->N; j++) {
    Vec to;

    PetscCall(ProbeColumn(s, upper, lower, j, u, column));
    PetscCall(MatDenseGetColumnVec(hints.mat, j, &to));
    PetscCall(VecAXPY(to, -sign, column));
    PetscCall(MatDenseRestoreColumnVec(hints.mat, j, &to));
  }
  options.type = PC_MONTECARLO_MULTILEVEL;
  PetscCall(MICPreconditionerSet(&s->schur[s->terms++], &hints, &options, &s->settings));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&u[k]));
  PetscCall(VecDestroy(&column));
  PetscCall(MatDestroy(&hints.mat));
  PetscCall(MatDestroy(&E));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In full precision, since no scale brings it into range */
static PetscErrorCode SetCoupling(MICSaddle *s, MICRole role, Mat block, bool used)
{
  MICSource how = {.settings = s->settings};
  MICRows   rows;

  PetscFunctionBegin;
  if (!used) PetscFunctionReturn(MICOperatorDestroy(&s->coupling[role]));
  how.settings.single = false;
  PetscCall(MICMatGetRows(block, &rows));
  PetscCall(MICOperatorSet(&rows, &how, &s->coupling[role]));
  PetscReal entries = (PetscReal)MICRowsCount(&rows, 0, rows.local.rows);

  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &entries, 1, MPIU_REAL, MPIU_SUM, rows.rowLayout->comm));
  s->couplingEntries += entries;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Jacobi on rows without a diagonal is no more than the next candidate gives */
static bool IsSound(const MICPreconditioner *M)
{
  return !MICFailed(&M->failure) && !(MICPreconditionerCandidate(M)->jacobi && M->survey.lastZero >= 0);
}

static PetscErrorCode SetSchur(MICSaddle *s, const MICSystem *system, const MICOptions *options, MICBlocks *b)
{
  const bool definite = options->needs == MIC_NEEDS_DEFINITE, few = s->constraints <= FEW_CONSTRAINTS;
  Mat        upper, lower;

  PetscFunctionBegin;
  PetscCall(
      MICBlockToMat(b->layout[MIC_PRIMARY], b->layout[MIC_CONSTRAINT], &b->block[MIC_PRIMARY][MIC_CONSTRAINT], &upper));
  PetscCall(
      MICBlockToMat(b->layout[MIC_CONSTRAINT], b->layout[MIC_PRIMARY], &b->block[MIC_CONSTRAINT][MIC_PRIMARY], &lower));
  s->couplingEntries = 0;
  PetscCall(SetCoupling(s, MIC_PRIMARY, upper, !definite));
  PetscCall(SetCoupling(s, MIC_CONSTRAINT, lower, !definite && few));
  if (few) PetscCall(SetDense(s, *options, b, upper, lower));
  else PetscCall(SetFormula(s, system, options, b, upper, lower));
  PetscCall(MatDestroy(&upper));
  PetscCall(MatDestroy(&lower));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICSaddleSetBlocks(MICSaddle *s, const MICTask *task, const MICFields *fields, const char **declined)
{
  MICOptions options = *task->given;
  MICBlocks  blocks;

  PetscFunctionBegin;
  options.type = PC_MONTECARLO_AUTO;
  options.nesting++;
  s->terms = 0;
  PetscCall(MICBlocksCreate(task->system, fields->role, &blocks));
  PetscCall(SetPrimary(s, task, fields, &options, &blocks));
  if (IsSound(&s->primary)) PetscCall(SetSchur(s, task->system, &options, &blocks));
  else *declined = "its first field has no sound preconditioner";
  PetscCall(MICBlocksDestroy(&blocks));
  for (int k = 0; k < MIC_SCHUR_TERMS; k++) {
    if (k >= s->terms) PetscCall(MICPreconditionerDestroy(&s->schur[k]));
    else if (!IsSound(&s->schur[k])) *declined = "its Schur complement has rows without a diagonal";
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
