/* The data are attached by name: PETSc's own subclasses of AIJ take over a matrix's spptr without asking. */
#include "mat/data.h"
#include "dist/attach.h"
#include "kernels/packed/pack.h"

#define DATA "petscmic_data"

/* MatHeaderMerge() keeps a matrix's address and operations. Older PETSc drops what is attached, so the options wait
   here until they are needed. Newer PETSc hides it during the merge and then puts it back: `seen` is false. */
typedef struct Parked {
  Mat            owner;
  bool           seen;
  MICMatOptions  options;
  struct Parked *next;
} Parked;
static Parked *parked;

static Parked *Unpark(Mat A)
{
  Parked **link = &parked;

  while (*link && (*link)->owner != A) link = &(*link)->next;
  Parked *entry = *link;
  if (entry) *link = entry->next;
  return entry;
}

static PetscErrorCode Clear(Mat_MICCSR *mic)
{
  PetscFunctionBegin;
  MICPlacementGiveUp(&mic->onDevice.placement, MIC_NO_OBSTACLE);
  PetscCall(MICOperatorDestroy(&mic->onDevice.product));
  PetscCall(MICGhostsDestroy(&mic->ghosts));
  PetscCall(VecDestroy(&mic->between));
  MICColorsDestroy(mic->colors);
  MICPackedDestroy(mic->copy[0].packed);
  MICPackedDestroy(mic->copy[1].packed);
  *mic = (Mat_MICCSR){.options = mic->options, .prefix = mic->prefix};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(void *argument)
{
  Mat_MICCSR *mic = MICContainerData(argument);

  PetscFunctionBegin;
  PetscCall(Clear(mic));
  PetscCall(PetscFree(mic->prefix));
  PetscCall(PetscFree(mic));
  PetscFunctionReturn(PETSC_SUCCESS);
}

Mat_MICCSR *MatMICCSRData(Mat A)
{
  return MICAttached((PetscObject)A, DATA);
}

static PetscErrorCode Create(Mat A, const MICMatOptions *options, Mat_MICCSR **mic)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(mic));
  (*mic)->options = *options;
  PetscCall(PetscStrallocpy(((PetscObject)A)->prefix, &(*mic)->prefix));
  PetscCall(MICAttach((PetscObject)A, DATA, *mic, Destroy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solvers give their own prefix to the matrices that they are handed. Its options add to those that were read before.
 */
static PetscErrorCode FollowPrefix(Mat A, Mat_MICCSR *mic)
{
  const char         *prefix = ((PetscObject)A)->prefix;
  const MICMatOptions before = mic->options;
  PetscBool           same;

  PetscFunctionBegin;
  PetscCall(PetscStrcmp(prefix, mic->prefix, &same));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFree(mic->prefix));
  PetscCall(PetscStrallocpy(prefix, &mic->prefix));
  PetscCall(MICMatOptionsLoad(A, &mic->options));
  if (!MICMatOptionsEqual(&before, &mic->options)) mic->copy[0].valid = mic->copy[1].valid = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRMakeData(Mat A, const MICMatOptions *given, Mat_MICCSR **mic, PetscBool *merged)
{
  Parked       *entry   = Unpark(A);
  MICMatOptions options = given ? *given : MICMatDefaults;

  PetscFunctionBegin;
  *merged = (PetscBool)(entry != NULL);
  *mic    = MatMICCSRData(A);
  if (*mic) PetscCall(FollowPrefix(A, *mic));
  if (*mic && !entry) PetscFunctionReturn(PETSC_SUCCESS);
  if (entry && entry->seen) options = entry->options;
  else if (*mic) options = (*mic)->options;
  else if (!given) PetscCall(MICMatOptionsLoad(A, &options));
  PetscCall(PetscFree(entry));
  PetscCall(Create(A, &options, mic));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRClearData(Mat A)
{
  const bool  merging = !((PetscObject)A)->type_name;
  Mat_MICCSR *mic     = MatMICCSRData(A);
  Parked     *entry   = Unpark(A);

  PetscFunctionBegin;
  if (mic) {
    if (merging) PetscCall(FollowPrefix(A, mic));
    if (entry && entry->seen) mic->options = entry->options;
    PetscCall(Clear(mic));
  }
  if (!merging) PetscFunctionReturn(PetscFree(entry));
  if (!entry) PetscCall(PetscNew(&entry));
  if (mic) *entry = (Parked){.seen = true, .options = mic->options};
  entry->owner = A;
  entry->next  = parked;
  parked       = entry;
  PetscFunctionReturn(PETSC_SUCCESS);
}
