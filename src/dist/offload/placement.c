#include "dist/offload/placement.h"
#include "dist/rows.h"
#include "kernels/base/hash.h"

const char *const MICObstacles[] = {
    [MIC_NO_ROOM]                  = "it does not fit in the device's memory",
    [MIC_LONG_ROWS]                = "a row is so long that the device would wait for it",
    [MIC_FOREIGN_VECTORS]          = "a vector is not of PETSc's standard type, or is part of another",
    [MIC_NO_KERNEL_FOR_FACTOR]     = "an incomplete factor has no kernel",
    [MIC_NO_KERNEL_FOR_METHOD]     = "this method of " PCMONTECARLO " has no kernel",
    [MIC_NO_KERNEL_FOR_PC]         = "only " PCMONTECARLO " and diagonal preconditioners have kernels",
    [MIC_NO_KERNEL_FOR_NULL_SPACE] = "the removal of a null space has no kernel",
    [MIC_NO_KERNEL_FOR_TRANSPOSE]  = "a transposed solve has no kernels",
    [MIC_NO_KERNEL_FOR_MATRIX]     = "only the product of " MATMICCSR " has a kernel",
    [MIC_NO_KERNEL_FOR_SCALARS]    = "the kernels are for real scalars in double precision",
    [MIC_TOO_SMALL]                = "the matrix is too small to gain"};

double MICEntriesPerLaunch = 30000; /* some 10 microseconds */

enum { ON_HOST = 1, ON_DEVICE = 2 };

struct MICSlot {
  MICDevice          device;
  void              *buffer;
  size_t             bytes;
  uint64_t           hash;  /* of the pattern that it holds, or 0 */
  const PetscScalar *first; /* of the vectors that it holds, or NULL */
  size_t             n, stride, vectors;
  char              *current; /* the sides on which each of those is */
};

static MICPlacement *placements; /* that are in a round */

void MICPlacementWithdraw(MICPlacement *placement)
{
  MICPlacement **link = &placements;

  while (*link && *link != placement) link = &(*link)->next;
  if (*link) *link = placement->next;
  for (struct MICSlot *slot = placement->slot; placement->used; slot++, placement->used--) {
    MICFree(slot->current);
    *slot = (struct MICSlot){.device = slot->device, .buffer = slot->buffer, .bytes = slot->bytes, .hash = slot->hash};
  }
  placement->device   = NULL;
  placement->obstacle = MIC_NO_OBSTACLE;
  placement->round++;
}

static void FreeSlot(struct MICSlot *slot)
{
  MICDeviceFree(slot->device, slot->buffer, slot->bytes);
  *slot = (struct MICSlot){0};
}

void MICPlacementGiveUp(MICPlacement *placement, MICObstacle obstacle)
{
  MICPlacementWithdraw(placement);
  for (int k = 0; k < placement->slots; k++) FreeSlot(&placement->slot[k]);
  MICFree(placement->slot);
  *placement = (MICPlacement){.obstacle = obstacle, .round = placement->round};
}

void MICPlacementBegin(MICPlacement *placement, MICDevice device)
{
  MICPlacementWithdraw(placement);
  placement->device = device;
  placement->next   = placements;
  placements        = placement;
}

PetscErrorCode MICPlacementAgree(MICPlacement *placement, MPI_Comm comm)
{
  int obstacle = placement->obstacle;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &obstacle, 1, MPI_INT, MPI_MAX, comm));
  if (obstacle) MICPlacementGiveUp(placement, (MICObstacle)obstacle);
  for (int k = placement->used; k < placement->slots; k++) FreeSlot(&placement->slot[k]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The next slot, with a buffer; or NULL after an obstacle */
static PetscErrorCode Take(MICPlacement *placement, size_t bytes, struct MICSlot **result)
{
  PetscFunctionBegin;
  *result = NULL;
  if (placement->obstacle) PetscFunctionReturn(PETSC_SUCCESS);
  if (placement->used == placement->slots) {
    struct MICSlot *more = MICAllocateZeros(2 * (size_t)placement->slots + 8, sizeof *more);

    MICCheckMemory(more);
    PetscCall(PetscArraycpy(more, placement->slot, placement->slots));
    MICFree(placement->slot);
    placement->slot  = more;
    placement->slots = 2 * placement->slots + 8;
  }
  struct MICSlot *slot = &placement->slot[placement->used];

  if (slot->device != placement->device || slot->bytes < bytes || slot->bytes > 2 * bytes) {
    FreeSlot(slot);
    slot->buffer = MICDeviceAllocate(placement->device, bytes);
    if (!slot->buffer) MICPlacementRefuse(placement, MIC_NO_ROOM);
    if (!slot->buffer) PetscFunctionReturn(PETSC_SUCCESS);
    slot->device = placement->device;
    slot->bytes  = bytes;
  }
  placement->used++;
  *result = slot;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Place(MICPlacement *placement, const void *data, size_t bytes, uint64_t hash, MICSpan *span)
{
  struct MICSlot *slot;

  PetscFunctionBegin;
  PetscCall(Take(placement, bytes, &slot));
  *span = (MICSpan){slot ? slot->buffer : NULL, 0};
  if (!slot) PetscFunctionReturn(PETSC_SUCCESS);
  if (data && !(hash && hash == slot->hash)) PetscCall(MICDeviceWrite(placement->device, *span, bytes, data));
  slot->hash = hash;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICPlaceValues(MICPlacement *placement, const void *data, size_t bytes, MICSpan *span)
{
  return Place(placement, data, bytes, 0, span);
}

PetscErrorCode MICPlacePattern(MICPlacement *placement, const void *data, size_t bytes, MICSpan *span)
{
  return Place(placement, data, bytes, MICHashBytes(data, bytes, bytes), span);
}

PetscErrorCode MICPlaceList(MICPlacement *placement, PetscInt count, const PetscInt list[], MICSpan *span)
{
  int32_t *narrow = MICAllocate((size_t)count, sizeof *narrow);

  PetscFunctionBegin;
  MICCheckMemory(narrow);
  for (PetscInt k = 0; k < count; k++) narrow[k] = (int32_t)list[k];
  PetscCall(MICPlacePattern(placement, narrow, (size_t)count * sizeof *narrow, span));
  MICFree(narrow);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICPlaceVectors(MICPlacement *placement, const PetscScalar first[], PetscInt n, size_t stride,
                               size_t vectors)
{
  struct MICSlot *slot;

  PetscFunctionBegin;
  if (!first || !n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Take(placement, stride * vectors * sizeof *first, &slot));
  if (!slot) PetscFunctionReturn(PETSC_SUCCESS);
  char *current = MICAllocate(vectors, 1);

  MICCheckMemory(current);
  *slot = (struct MICSlot){
      slot->device, slot->buffer, slot->bytes, 0, first, (size_t)n, stride, vectors, memset(current, ON_HOST, vectors)};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The slot that holds a vector, or NULL, and its number there */
static const struct MICSlot *Find(const PetscScalar vector[], size_t *number)
{
  for (const MICPlacement *p = vector ? placements : NULL; p; p = p->next)
    for (int k = 0; k < p->used; k++) {
      const struct MICSlot *slot     = &p->slot[k];
      const size_t          distance = ((uintptr_t)vector - (uintptr_t)slot->first) / sizeof *vector;

      if (distance >= slot->stride * slot->vectors || distance % slot->stride) continue;
      *number = distance / slot->stride;
      return slot;
    }
  return NULL;
}

MICDevice MICDeviceOf(const PetscScalar vector[])
{
  size_t                number;
  const struct MICSlot *slot = Find(vector, &number);

  return slot ? slot->device : NULL;
}

bool MICOverlapsPlaced(const PetscScalar vector[], PetscInt n)
{
  for (const MICPlacement *p = n ? placements : NULL; p; p = p->next)
    for (int k = 0; k < p->used; k++) {
      const struct MICSlot *slot = &p->slot[k];

      if (!slot->first || (slot->first == vector && slot->n == (size_t)n)) continue;
      if ((uintptr_t)vector < (uintptr_t)(slot->first + slot->stride * slot->vectors) &&
          (uintptr_t)slot->first < (uintptr_t)(vector + n))
        return true;
    }
  return false;
}

bool MICIsCurrentOnHost(const PetscScalar vector[])
{
  size_t                number;
  const struct MICSlot *slot = Find(vector, &number);

  return !slot || slot->current[number] & ON_HOST;
}

static PetscErrorCode Move(const PetscScalar vector[], MICAccess access, char side, MICSpan *span)
{
  size_t                number = 0;
  const struct MICSlot *slot   = Find(vector, &number);

  PetscFunctionBegin;
  *span = (MICSpan){slot ? slot->buffer : NULL, slot ? (int64_t)(number * slot->stride) : 0};
  if (!slot) PetscFunctionReturn(PETSC_SUCCESS);
  const size_t bytes = slot->n * sizeof *vector;

  if ((access & MIC_READ) && !(slot->current[number] & side)) {
    if (side == ON_DEVICE) PetscCall(MICDeviceWrite(slot->device, *span, bytes, vector));
    else PetscCall(MICDeviceRead(slot->device, *span, bytes, (PetscScalar *)vector));
    slot->current[number] = ON_HOST | ON_DEVICE;
  }
  if (access & MIC_WRITE) slot->current[number] = side;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A vector may be two operands, so all are read before any is written */
PetscErrorCode MICBring(MICDevice *device, int count, const MICUse operand[], MICSpan span[])
{
  PetscFunctionBegin;
  if (!placements) *device = NULL;
  if (!placements) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < count; k++)
    if (operand[k].vector && MICDeviceOf(operand[k].vector) != *device) *device = NULL;
  for (MICAccess access = MIC_READ; access <= MIC_WRITE; access++)
    for (int k = 0; k < count; k++)
      if (operand[k].access & access)
        PetscCall(Move(operand[k].vector, access, *device ? ON_DEVICE : ON_HOST, &span[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBringToHost(const PetscScalar vector[], MICAccess access)
{
  return Move(vector, access, ON_HOST, &(MICSpan){0});
}
