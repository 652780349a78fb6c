/* The data are attached by name: PETSc's own subclasses of AIJ take over a matrix's spptr without asking. */
#include "mat/data.h"
#include "dist/attach.h"
#include "kernels/packed/pack.h"

#define DATA "petscmic_data"

/* MatHeaderMerge() keeps only a matrix's address and operations, so its options wait here until they are needed */
typedef struct Parked {
  Mat            owner;
  MICOptions     options;
  struct Parked *next;
} Parked;
static Parked *parked;

static PetscErrorCode Park(Mat A, const MICOptions *options)
{
  Parked *entry;

  PetscFunctionBegin;
  PetscCall(PetscNew(&entry));
  *entry = (Parked){A, *options, parked};
  parked = entry;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Unpark(Mat A, MICOptions *options, PetscBool *found)
{
  Parked **link = &parked;

  PetscFunctionBegin;
  while (*link && (*link)->owner != A) link = &(*link)->next;
  Parked *entry = *link;
  *found        = (PetscBool)(entry != NULL);
  if (!entry) PetscFunctionReturn(PETSC_SUCCESS);
  *options = entry->options;
  *link    = entry->next;
  PetscCall(PetscFree(entry));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Clear(Mat_MICCSR *mic)
{
  PetscFunctionBegin;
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

static PetscErrorCode Create(Mat A, const MICOptions *options, Mat_MICCSR **mic)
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
  const char      *prefix = ((PetscObject)A)->prefix;
  const MICOptions before = mic->options;
  PetscBool        same;

  PetscFunctionBegin;
  PetscCall(PetscStrcmp(prefix, mic->prefix, &same));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFree(mic->prefix));
  PetscCall(PetscStrallocpy(prefix, &mic->prefix));
  PetscCall(MICOptionsLoad(A, &mic->options));
  if (!MICOptionsEqual(&before, &mic->options)) mic->copy[0].valid = mic->copy[1].valid = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRMakeData(Mat A, const MICOptions *given, Mat_MICCSR **mic, PetscBool *merged)
{
  MICOptions options = given ? *given : MICDefaults;

  PetscFunctionBegin;
  PetscCall(Unpark(A, &options, merged));
  *mic = *merged ? NULL : MatMICCSRData(A);
  if (*mic) PetscFunctionReturn(FollowPrefix(A, *mic));
  if (!*merged && !given) PetscCall(MICOptionsLoad(A, &options));
  PetscCall(Create(A, &options, mic));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMICCSRClearData(Mat A)
{
  const bool  merging = !((PetscObject)A)->type_name;
  Mat_MICCSR *mic     = MatMICCSRData(A);
  PetscBool   found;

  PetscFunctionBegin;
  if (merging && mic) PetscCall(FollowPrefix(A, mic));
  MICOptions options = mic ? mic->options : MICDefaults;
  PetscCall(Unpark(A, &options, &found));
  if (merging && !found && !mic) PetscCall(MICOptionsLoad(A, &options));
  if (merging) PetscCall(Park(A, &options));
  if (!mic) PetscFunctionReturn(PETSC_SUCCESS);
  mic->options = options;
  PetscCall(Clear(mic));
  PetscFunctionReturn(PETSC_SUCCESS);
}
