/* A factor holds the values of its set-up, whatever becomes of the matrix, and programs that lag their Jacobians count
   on that. So the stand-in works on a copy. */
#include "hooks/all/direct.h"
#include "hooks/all/handback.h"
#include "hooks/all/matrices.h"
#include "hooks/all/nesting.h"
#include "ksp/auto/standin.h"
#include "method/glance.h"

/* Cholesky reads one triangle, and so solves another system than we would if the other one differs */
static PetscErrorCode IsReadWhole(PC pc, Mat A, PetscBool *whole)
{
  PetscBool aij;
  MICRows   rows;
  MICGlance glance;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCLU, whole));
  if (!*whole) PetscCall(PetscObjectTypeCompareAny((PetscObject)A, whole, MATSEQSBAIJ, MATMPISBAIJ, ""));
  PetscCall(MICMatIsAIJ(A, &aij));
  if (*whole || !aij) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MICMatGetRows(A, &rows));
  PetscCall(MICTakeGlance(&rows, &glance));
  *whole = glance.hermitian;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDirectTakeSnapshot(PC pc, const char **objection)
{
  MICOwnPC *own = MICOwnPCOf(pc);
  const Mat P   = pc->pmat;
  PetscBool whole, aij;

  PetscFunctionBegin;
  PetscCall(IsReadWhole(pc, P, &whole));
  if (!whole) {
    *objection = "it takes Cholesky for a matrix that may not be symmetric";
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MICMatIsAIJ(P, &aij));
  int same = own->snapshot && aij && own->id == ((PetscObject)P)->id && own->pattern == P->nonzerostate;

  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &same, 1, MPI_INT, MPI_LAND, PetscObjectComm((PetscObject)pc)));
  if (!same) PetscCall(MatDestroy(&own->snapshot));
  PetscCall(same ? MatCopy(P, own->snapshot, SAME_NONZERO_PATTERN) : MatDuplicate(P, MAT_COPY_VALUES, &own->snapshot));
  own->id      = ((PetscObject)P)->id;
  own->pattern = P->nonzerostate;
  PetscCall(MatPropagateSymmetryOptions(P, own->snapshot));
  PetscCall(MatSetNearNullSpace(own->snapshot, P->nearnullsp));
  PetscCall(MICAdoptMatrix(own->snapshot));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  PetscBool transpose;
  Vec       b, x;
  Mat       B, X; /* in their place, for several columns */
} System;

static PetscErrorCode Run(PC pc, MICOwnPC *own, System s)
{
  MatSolverType package;
  PetscBool     lu;
  KSP           standIn;

  PetscFunctionBegin;
  PetscCall(MICGetStandIn(pc, own->snapshot, own->snapshot, &standIn));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCLU, &lu));
  PetscCall(PCFactorGetMatSolverType(pc, &package));
  if (lu && !strcmp(package, MATSOLVERPETSC)) MICStandInYieldToLU(standIn);
  standIn->totalits = 0;
  PetscCall(s.B ? MICStandInMatSolve(standIn, s.B, s.X) : MICStandInSolve(standIn, s.transpose, s.b, s.x));
  own->iterations += standIn->totalits;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(PC pc, System s)
{
  MICOwnPC            *own   = MICOwnPCOf(pc);
  const MICNesting     outer = MICNestingEnterOurs();
  const PetscErrorCode error = Run(pc, own, s);

  PetscFunctionBegin;
  MICNestingLeave(outer);
  PetscCall(error);
  if (!MICStandInFailure(own->standIn)) PetscFunctionReturn(PETSC_SUCCESS);
  MICNoteFailure(pc, MICStandInFailure(own->standIn));
  PetscCall(MICHandBack(pc, own->cause));
  if (s.B) PetscCall(PCMatApply(pc, s.B, s.X));
  else PetscCall((s.transpose ? PCApplyTranspose : PCApply)(pc, s.b, s.x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_Direct(PC pc, Vec b, Vec x)
{
  return Apply(pc, (System){.b = b, .x = x});
}

static PetscErrorCode PCApplyTranspose_Direct(PC pc, Vec b, Vec x)
{
  return Apply(pc, (System){.transpose = PETSC_TRUE, .b = b, .x = x});
}

static PetscErrorCode PCMatApply_Direct(PC pc, Mat B, Mat X)
{
  return Apply(pc, (System){.B = B, .X = X});
}

void MICDirectTakeOver(PC pc)
{
  pc->ops->apply          = PCApply_Direct;
  pc->ops->applytranspose = PCApplyTranspose_Direct;
  pc->ops->matapply       = PCMatApply_Direct;
}

/* Whoever watches the iterations, on any rank, gets the real ones */
static PetscErrorCode IsUnwatched(KSP ksp, PetscBool *unwatched)
{
  PetscBool once;
  int       watched = ksp->numbermonitors || ksp->res_hist || ksp->err_hist || ksp->calc_sings || ksp->calc_ritz ||
                ksp->converged != KSPConvergedDefault;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &once, KSPPREONLY, KSPNONE, KSPRICHARDSON, ""));
  if (!once)
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &watched, 1, MPI_INT, MPI_LOR, PetscObjectComm((PetscObject)ksp)));
  *unwatched = (PetscBool)(!once && !watched && ksp->normtype != KSP_NORM_NONE && ksp->max_it > 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}
PetscErrorCode MICDirectSolve(KSP ksp, PetscBool *done)
{
  const PC        pc  = ksp->pc;
  const MICOwnPC *own = MICOwnPCOf(pc);
  Vec             r;

  PetscFunctionBegin;
  PetscCall(IsUnwatched(ksp, done));
  if (!ksp->guess_zero || pc->mat != pc->pmat || pc->reusepreconditioner) *done = PETSC_FALSE;
  if (!*done) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSP_PCApply(ksp, ksp->vec_rhs, ksp->vec_sol));
  *done = (PetscBool)!own->objection;
  if (!*done) PetscFunctionReturn(VecSet(ksp->vec_sol, 0));
  PetscCall(VecDuplicate(ksp->vec_rhs, &r));
  PetscCall(KSP_MatMult(ksp, own->snapshot, ksp->vec_sol, r));
  PetscCall(VecAXPY(r, -1, ksp->vec_rhs));
  PetscCall(VecNorm(r, NORM_2, &ksp->rnorm));
  PetscCall(VecDestroy(&r));
  ksp->its    = 1;
  ksp->reason = KSP_CONVERGED_RTOL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
