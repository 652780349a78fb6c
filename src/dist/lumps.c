#include "dist/lumps.h"
#include "dist/exchange.h"

#define LEAST_SHARE 500  /* lumps of a rank; with fewer, a message costs more than a product */
#define UNEVEN      1.25 /* the largest share over the mean, from which moving lumps pays */

static PetscErrorCode CreateLayout(PetscLayout rows, PetscInt share, PetscLayout *layout)
{
  PetscInt    total, most;
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(rows->comm, &rank));
  PetscCallMPI(MPI_Allreduce(&share, &total, 1, MPIU_INT, MPI_SUM, rows->comm));
  PetscCallMPI(MPI_Allreduce(&share, &most, 1, MPIU_INT, MPI_MAX, rows->comm));
  const PetscInt active = PetscMax(1, PetscMin(rows->size, total / LEAST_SHARE)), apart = rows->size / active;
  if (active < rows->size || (double)most * rows->size > UNEVEN * (double)total) {
    const PetscInt place = rank / apart;

    share = rank % apart || place >= active ? 0 : total / active + (place < total % active);
  }
  PetscCall(PetscLayoutCreateFromSizes(rows->comm, share, total, 1, layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICLumpsCreate(PetscLayout rows, PetscInt lump[], PetscInt share, MICLumps *lumps)
{
  const PetscInt n      = rows->n;
  PetscInt       ghosts = 0;

  PetscFunctionBegin;
  *lumps = (MICLumps){.lump = lump, .ghost = MICAllocateZeros((size_t)n + 1, sizeof(PetscInt))};
  MICCheckMemory(lumps->ghost);
  PetscCall(CreateLayout(rows, share, &lumps->layout));
  for (PetscInt i = 0; i < n && rows->size > 1; i++)
    if (lump[i] >= 0 && !MICLumpsOwns(lumps, lump[i])) lumps->ghost[ghosts++] = lump[i];
  PetscCall(PetscSortRemoveDupsInt(&ghosts, lumps->ghost));
  PetscCall(MICHaloCreate(lumps->layout, ghosts, lumps->ghost, &lumps->halo));

  const PetscInt slots = lumps->layout->n + ghosts;
  PetscInt      *start = MICAllocateZeros((size_t)slots + 2, sizeof *start),
           *member     = MICAllocate((size_t)n, sizeof *member);
  MICCheckMemory(start && member);
  lumps->members = (MICSparse){slots, n, start, member, NULL};
  /* start[s + 1] is slot s's cursor, and ends as the start of slot s + 1 */
  for (PetscInt i = 0; i < n; i++)
    if (lump[i] >= 0) start[MICLumpsSlot(lumps, lump[i]) + 2]++;
  for (PetscInt s = 0; s < slots; s++) start[s + 2] += start[s + 1];
  for (PetscInt i = 0; i < n; i++)
    if (lump[i] >= 0) member[start[MICLumpsSlot(lumps, lump[i]) + 1]++] = i;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICLumpsDestroy(MICLumps *lumps)
{
  PetscFunctionBegin;
  PetscCall(PetscLayoutDestroy(&lumps->layout));
  PetscCall(PetscSFDestroy(&lumps->halo));
  MICSparseFree(&lumps->members);
  MICFree(lumps->lump);
  MICFree(lumps->ghost);
  *lumps = (MICLumps){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICLumpsReduce(const MICLumps *lumps, int width, PetscScalar value[])
{
  PetscScalar *others = value + (size_t)lumps->layout->n * width;
  MPI_Datatype unit;

  PetscFunctionBegin;
  PetscCall(MICUnitCreate(width, &unit));
  PetscCall(MICHaloAdd(lumps->halo, unit, others, value));
  PetscCall(MICHaloFetch(lumps->halo, unit, value, others));
  PetscCall(MICUnitDestroy(&unit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICLumpsSumValues(const MICLumps *lumps, const PetscScalar value[], PetscScalar **result)
{
  const MICSparse *members = &lumps->members;

  PetscFunctionBegin;
  *result = MICAllocate((size_t)members->rows, sizeof **result);
  MICCheckMemory(*result);
  for (PetscInt s = 0; s < members->rows; s++) {
    PetscScalar sum = 0;

    for (PetscInt m = members->start[s]; m < members->start[s + 1]; m++) sum += value[members->col[m]];
    (*result)[s] = sum;
  }
  PetscCall(MICLumpsReduce(lumps, 1, *result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICLumpsName(const MICLumps *lumps, PetscLayout rows, const PetscInt name[], PetscInt **result)
{
  const MICSparse *members = &lumps->members;
  PetscInt        *least   = MICAllocate((size_t)members->rows, sizeof *least);

  PetscFunctionBegin;
  MICCheckMemory(least);
  *result = least;
  for (PetscInt s = 0; s < members->rows; s++) {
    least[s] = PETSC_MAX_INT;
    for (PetscInt m = members->start[s]; m < members->start[s + 1]; m++)
      least[s] = PetscMin(least[s], MICName(rows, name, members->col[m]));
  }
  if (!lumps->halo) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFReduceBegin(lumps->halo, MPIU_INT, least + lumps->layout->n, least, MPI_MIN));
  PetscCall(PetscSFReduceEnd(lumps->halo, MPIU_INT, least + lumps->layout->n, least, MPI_MIN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sends the rows past the own ones to the owners of their lumps */
static PetscErrorCode SendOthers(const MICLumps *lumps, int width, PetscLayout layout, const MICSparse *sums,
                                 MICSparse *received)
{
  const PetscInt rows = sums->rows - layout->n, first = sums->start[layout->n];
  PetscInt      *start, *target;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(rows + 1, &start, rows + 1, &target));
  for (PetscInt r = 0; r <= rows; r++) start[r] = sums->start[layout->n + r] - first;
  for (PetscInt r = 0; r < rows; r++) target[r] = lumps->ghost[r / width] * width + r % width;
  PetscCall(MICSendRows(layout, target, &(MICSparse){rows, layout->N, start, sums->col + first, sums->val + first},
                        received));
  PetscCall(PetscFree2(start, target));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces the sums by their first rows, with those that were received added */
static PetscErrorCode Merge(const MICSparse *received, MICSparse *sums)
{
  const PetscInt rows  = received->rows;
  const size_t   most  = (size_t)sums->start[rows] + (size_t)received->start[rows];
  PetscInt      *start = MICAllocate((size_t)rows + 1, sizeof *start), *col = MICAllocate(most, sizeof *col), n = 0;
  PetscScalar   *val = MICAllocate(most, sizeof *val);

  PetscFunctionBegin;
  MICCheckMemory(start && col && val);
  for (PetscInt i = 0; i < rows; i++) {
    start[i] = n;
    for (int part = 0; part < 2; part++) {
      const MICSparse *from = part ? received : sums;

      for (PetscInt k = from->start[i]; k < from->start[i + 1]; k++, n++) {
        col[n] = from->col[k];
        val[n] = from->val[k];
      }
    }
    if (received->start[i] == received->start[i + 1]) continue;
    const PetscInt end = n;
    PetscCall(PetscSortIntWithScalarArray(end - start[i], col + start[i], val + start[i]));
    n = start[i] + 1;
    for (PetscInt k = n; k < end; k++) {
      if (col[k] == col[n - 1]) val[n - 1] += val[k];
      else {
        col[n]   = col[k];
        val[n++] = val[k];
      }
    }
  }
  start[rows] = n;
  MICSparseFree(sums);
  *sums = (MICSparse){rows, received->cols, start, col, val};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICLumpsSumRows(const MICLumps *lumps, const MICRows *A, const PetscScalar modes[],
                               MICSumOptions options, PetscLayout layout, MICRows *coarse)
{
  const PetscInt ghosts = A->remote.cols;
  PetscInt      *ghostLump;
  PetscScalar   *ghostModes;
  PetscSF        halo;
  MPI_Datatype   unit;
  MICSparse      sums, received;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(ghosts + 1, &ghostLump, (ghosts + 1) * options.width, &ghostModes));
  PetscCall(MICHaloCreate(A->colLayout, ghosts, A->ghost, &halo));
  PetscCall(MICHaloFetch(halo, MPIU_INT, lumps->lump, ghostLump));
  PetscCall(MICUnitCreate(options.width, &unit));
  if (modes) PetscCall(MICHaloFetch(halo, unit, modes, ghostModes));
  PetscCall(MICUnitDestroy(&unit));
  PetscCall(PetscSFDestroy(&halo));
  const MICLumpedBlock block[] = {{A->local, lumps->lump, modes}, {A->remote, ghostLump, ghostModes}};
  MICCheckMemory(MICSumLumps(block, &lumps->members, options, &sums));
  PetscCall(PetscFree2(ghostLump, ghostModes));
  if (layout->size > 1) {
    PetscCall(SendOthers(lumps, options.width, layout, &sums, &received));
    PetscCall(Merge(&received, &sums));
    MICSparseFree(&received);
  }
  PetscCall(MICRowsCreate(layout, layout, &sums, coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}
