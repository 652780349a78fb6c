#include "hooks/all/rules.h"
#include <petscmic.h>
#include <petsc/private/pcimpl.h>
#include "hooks/all/nesting.h"
#include "method/survey.h"

/* Below this a solve takes about a millisecond, and looking at the matrix would cost more than any choice could save */
#define MIN_ROWS 2000
/* With fewer entries than so many for each of those rows, a factorisation costs no more than one solve by iterations */
#define FACTOR_ENTRIES 20
/* A lower limit on iterations is a budget, which the program may well mean to use up */
#define FEW_ITERATIONS 50

#define OURS         "it is one of ours already"
#define TRUST_REGION "it has a trust region"

/* How the options start that choose or tune a preconditioner */
static const char *const tunings[] = {"pc_",         "sub_",         "mg_",           "mat_mumps_",
                                      "mat_superlu", "mat_umfpack_", "mat_cholmod_",  "mat_klu_",
                                      "mat_mkl_",    "mat_pastix_",  "mat_strumpack_"};

static PetscBool on;
static PetscInt  minRows;
static char     *given; /* the user's options, in lower case, each after a blank */
static char      small[64];

PetscErrorCode MICRulesLoad(PetscBool all)
{
  char *text;

  PetscFunctionBegin;
  on      = all;
  minRows = MIN_ROWS;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-petscmic_min_rows", &minRows, NULL));
  PetscCall(PetscSNPrintf(small, sizeof small, "it has fewer than %" PetscInt_FMT " rows", minRows));
  PetscCall(PetscOptionsGetAll(NULL, &text));
  PetscCall(PetscStrtolower(text));
  PetscCall(MICRulesFree());
  PetscCall(PetscMalloc1(strlen(text) + 2, &given));
  (void)sprintf(given, " %s", text);
  PetscCall(PetscFree(text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICRulesFree(void)
{
  return PetscFree(given);
}

bool MICIsSmall(Mat A)
{
  return !A || A->rmap->N < PetscMax(1, minRows);
}

static bool IsOneOf(void *object, const char *const types[])
{
  const char *type = ((PetscObject)object)->type_name;

  for (; type && *types; types++)
    if (!strcmp(type, *types)) return true;
  return false;
}

#define IS(object, ...) IsOneOf(object, (const char *const[]){__VA_ARGS__, NULL})

/* AMS and ADS know that the problem is Maxwell's */
static bool IsPlainHypre(PETSC_UNUSED PC pc)
{
#if defined(PETSC_HAVE_HYPRE)
  const char *type = NULL;

  if (!IS(pc, PCHYPRE)) return false;
  (void)PCHYPREGetType(pc, &type);
  return !type || (strcmp(type, "ams") != 0 && strcmp(type, "ads") != 0);
#else
  return false;
#endif
}

MICRole MICRoleOf(PC pc)
{
  if (IS(pc, PCLU, PCCHOLESKY)) return MIC_FACTORISATION;
  if (IS(pc, PCILU, PCICC, PCBJACOBI, PCJACOBI, PCPBJACOBI, PCSOR, PCASM, PCGAMG, PCML)) return MIC_BLACK_BOX;
  return IsPlainHypre(pc) ? MIC_BLACK_BOX : MIC_OTHER_PC;
}

static bool UserHasGiven(const char prefix[], const char start[])
{
  char name[PETSC_MAX_OPTION_NAME];

  (void)snprintf(name, sizeof name, " -%s%s", prefix ? prefix : "", start);
  (void)PetscStrtolower(name);
  for (const char *at = strstr(given, name); at; at = strstr(at + 1, name))
    if (strncmp(at + strlen(name), PCMONTECARLO "_", strlen(PCMONTECARLO "_")) != 0) return true;
  return false;
}

static bool UserHasChosen(const char prefix[])
{
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(tunings); k++)
    if (UserHasGiven(prefix, tunings[k])) return true;
  return UserHasGiven(prefix, "ksp_type ");
}

/* The result of each of these is defined by its tolerance */
static bool SolvesToTolerance(KSP ksp)
{
  return IS(ksp, KSPGMRES, KSPCG, KSPBCGS, KSPFGMRES, KSPLGMRES, KSPDGMRES, KSPPGMRES, KSPPIPEFGMRES, KSPFCG, KSPCR,
            KSPMINRES, KSPSYMMLQ, KSPBCGSL, KSPIBCGS, KSPFBCGS, KSPFBCGSR, KSPQMRCGS, KSPPIPEBCGS, KSPCGS, KSPTFQMR,
            KSPTCQMR, KSPBICG, KSPGCR, KSPLCD, KSPRICHARDSON, KSPGROPPCG, KSPPIPECG, KSPPIPECGRR, KSPPIPELCG,
            KSPPIPEPRCG, KSPPIPECG2, KSPPIPECR, KSPPIPEFCG, KSPPIPEGCR);
}

static void Object(MICTerms *terms, MICRole role, bool cause, const char objection[])
{
  if (cause && !terms->objection[role]) terms->objection[role] = objection;
}

static void ObjectToBoth(MICTerms *terms, bool cause, const char objection[])
{
  Object(terms, MIC_FACTORISATION, cause, objection);
  Object(terms, MIC_BLACK_BOX, cause, objection);
}

MICTerms MICMethodTerms(KSP ksp)
{
  const bool once  = IS(ksp, KSPPREONLY, KSPNONE);
  MICTerms   terms = {.flexible =
                          IS(ksp, KSPFGMRES, KSPFCG, KSPGCR, KSPFBCGS, KSPFBCGSR, KSPPIPEFGMRES, KSPPIPEFCG, KSPPIPEGCR)};

  ObjectToBoth(&terms, IS(ksp, KSPMICAUTO, KSPMICCG, KSPMICGMRES), OURS);
  ObjectToBoth(&terms, !on, "-petscmic_all is not set");
  ObjectToBoth(&terms, UserHasChosen(((PetscObject)ksp)->prefix), "an option of the user's chooses or tunes it");
  Object(&terms, MIC_BLACK_BOX, once, "it applies its preconditioner once");
  ObjectToBoth(&terms, IS(ksp, KSPNASH, KSPSTCG, KSPGLTR, KSPQCG), TRUST_REGION);
  ObjectToBoth(&terms, !once && !SolvesToTolerance(ksp), "its method does more than solve to a tolerance");
  return terms;
}

/* Richardson leaves all to SOR, which has no test */
static bool CountsIterations(KSP ksp)
{
  const bool unreachable = ksp->rtol < PetscSqr(PETSC_MACHINE_EPSILON) && ksp->abstol < PetscSqr(PETSC_MACHINE_EPSILON);

  return ksp->normtype == KSP_NORM_NONE || ksp->converged == KSPConvergedSkip || ksp->max_it < FEW_ITERATIONS ||
         unreachable || (IS(ksp, KSPRICHARDSON) && IS(ksp->pc, PCSOR));
}

MICTerms MICSolveTerms(KSP ksp, MICTerms terms, PetscBool keep, PetscBool bounded)
{
  const MICNesting *around = MICNestingNow();

  terms.ahead = !ksp->vec_rhs;
  ObjectToBoth(&terms, keep, "-ksp_petscmic_keep says so");
  ObjectToBoth(&terms, !around->exact, "it is a part of another preconditioner");
  Object(&terms, MIC_BLACK_BOX, !around->inexact, "the solver around it is not flexible");
  Object(&terms, MIC_BLACK_BOX, CountsIterations(ksp), "it takes a fixed number of iterations");
  ObjectToBoth(&terms, bounded || MICKSPSeeksCurvature(ksp), TRUST_REGION);
  Object(&terms, MIC_BLACK_BOX, ksp->calc_sings || ksp->calc_ritz, "it estimates its spectrum");
  ObjectToBoth(&terms, ksp->pc_side == PC_SYMMETRIC || MICPCRescales(ksp->pc),
               "it splits or rescales its preconditioner");
  return terms;
}

/* Other types are dense, or live on a device or in another library */
static PetscErrorCode IsSparse(Mat A, PetscBool *sparse)
{
  PetscFunctionBegin;
  *sparse =
      (PetscBool)(A->assembled && !A->factortype && A->rmap->N == A->cmap->N &&
                  IS(A, MATSEQAIJ, MATMPIAIJ, MATSEQMICCSR, MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ, MATNEST));
  if (*sparse) PetscCall(MatHasCongruentLayouts(A, sparse));
  if (*sparse) PetscCall(MICMatHasEntries(A, sparse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsCheapToFactor(Mat A, PetscBool *cheap)
{
  MatInfo info = {.nz_used = HUGE_VAL};

  PetscFunctionBegin;
  if (A->ops->getinfo) PetscCall(MatGetInfo(A, MAT_GLOBAL_SUM, &info));
  *cheap = (PetscBool)(info.nz_used < FACTOR_ENTRIES * (double)minRows);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Which solution of a singular system MUMPS returns is its own affair, unless the null space is declared */
static PetscErrorCode ExpectsNullPivots(PC pc, PetscBool *expects)
{
  PetscInt detects = 0;

  PetscFunctionBegin;
  PetscCall(
      PetscOptionsGetInt(((PetscObject)pc)->options, ((PetscObject)pc)->prefix, "-mat_mumps_icntl_24", &detects, NULL));
  *expects = (PetscBool)(detects && !pc->mat->nullsp);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICObjectToPC(PC pc, const MICTerms *terms, const char **objection)
{
  const MICRole role    = MICRoleOf(pc);
  PetscBool     inPlace = PETSC_FALSE, singular = PETSC_FALSE, cheap = PETSC_FALSE, sparse;

  PetscFunctionBegin;
  *objection = terms->objection[role == MIC_OTHER_PC ? MIC_FACTORISATION : role];
  if (!*objection && MICIsSmall(pc->pmat)) *objection = small;
  if (*objection) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(IsSparse(pc->pmat, &sparse));
  if (sparse && pc->mat != pc->pmat) PetscCall(IsSparse(pc->mat, &sparse));
  if (IS(pc, PCLU, PCCHOLESKY, PCILU)) PetscCall(PCFactorGetUseInPlace(pc, &inPlace));
  if (role == MIC_FACTORISATION) PetscCall(ExpectsNullPivots(pc, &singular));
  if (role == MIC_FACTORISATION && sparse) PetscCall(IsCheapToFactor(pc->pmat, &cheap));
  if (IS(pc, PCMONTECARLO)) *objection = OURS;
  else if (!sparse) *objection = "it has no sparse, square matrix with entries";
  else if (IS(pc, PCNONE)) *objection = "it asks for no preconditioner";
  else if (role == MIC_OTHER_PC) *objection = "its preconditioner may know the problem";
  else if (role == MIC_FACTORISATION && pc->mat != pc->pmat) *objection = "it factors another matrix than its operator";
  else if (cheap) *objection = "its matrix has so few entries that nothing would beat a factorisation";
  else if (inPlace) *objection = "it factors in place";
  else if (singular) *objection = "it has MUMPS look for null pivots";
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICUseOptionsOf(PC pc)
{
  const PetscObject object = (PetscObject)pc;
  const char       *prefix = object->prefix ? object->prefix : "";
  char            **name, **value, option[PETSC_MAX_OPTION_NAME];
  PetscInt          unused;
  PetscBool         found;

  PetscFunctionBegin;
  PetscCall(PetscOptionsLeftGet(object->options, &unused, &name, &value));
  for (PetscInt n = 0; n < unused; n++) {
    if (strncmp(name[n], prefix, strlen(prefix)) != 0) continue;
    PetscCall(PetscSNPrintf(option, sizeof option, "-%s", name[n]));
    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(tunings); k++)
      if (!strncmp(name[n] + strlen(prefix), tunings[k], strlen(tunings[k])))
        PetscCall(PetscOptionsHasName(object->options, NULL, option, &found));
  }
  PetscCall(PetscOptionsLeftRestore(object->options, &unused, &name, &value));
  PetscFunctionReturn(PETSC_SUCCESS);
}
