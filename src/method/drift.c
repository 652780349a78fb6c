/*
  While every link keeps its share of its row's diagonal to within a factor, so does the quality of every aggregate. One
  link that has moved is enough to spoil one, and each that is spoilt costs iterations. So each link is compared, and
  with the matrix of the decision, not with the last. Links too weak to count on one grid show on the next.
*/
#include "method/drift.h"
#include "dist/parts.h"
#include "method/constants.h"

#define STEPS 8 /* of the code for a factor of 2: the first three bits of the mantissa */

/* Of an entry over its diagonal and over FAINT_LINK */
static inline int Code(PetscScalar share)
{
  const double size = PetscMin(1 + (double)PetscAbsScalar(share), 0x1p15);
  uint64_t     bits;

  memcpy(&bits, &size, sizeof bits);
  return ((int)(bits >> 49) - 1023 * STEPS) * (1 - 2 * (PetscRealPart(share) < 0));
}

typedef struct {
  const MICSystem *system;
  int8_t          *code;
  int             *drifted; /* for each part; NULL to write the codes */
} Pass;

static void RunPart(const void *context, int part, PetscInt first, PetscInt end)
{
  const Pass    *pass     = context;
  const MICRows *rows     = &pass->system->rows;
  const bool     compares = pass->drifted;
  int            most     = 0;

  for (int remote = 0; remote < (rows->remote.rows ? 2 : 1); remote++) {
    const MICSparse A     = remote ? rows->remote : rows->local;
    int8_t *restrict code = pass->code + (remote ? rows->local.start[rows->local.rows] : 0);

    for (PetscInt i = first; i < end; i++) {
      const PetscScalar unit = MICInverseDiagonal(pass->system, i) / FAINT_LINK;

      for (PetscInt k = A.start[i], stop = A.start[i + 1]; k < stop; k++) {
        const int now = Code(unit * A.val[k]);

        if (compares) most = PetscMax(most, abs(now - code[k]));
        else code[k] = (int8_t)now;
      }
    }
  }
  if (compares) pass->drifted[part] = most > DRIFT_SLACK;
}

static int Run(const Pass *pass)
{
  const MICSystem *system = pass->system;

  return MICRunParts(&system->settings, system->layout->n,
                     3 * system->survey.entries / PetscMax(1, system->survey.rows), RunPart, pass);
}

PetscErrorCode MICImprintSet(MICImprint *imprint, const MICSystem *system)
{
  const PetscInt entries = MICRowsCount(&system->rows, 0, system->layout->n);

  PetscFunctionBegin;
  MICImprintFree(imprint);
  *imprint = (MICImprint){system->survey.pattern, entries, MICAllocate((size_t)entries, sizeof *imprint->code)};
  MICCheckMemory(imprint->code);
  Run(&(Pass){system, imprint->code, NULL});
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICHasDrifted(const MICImprint *imprint, const MICSystem *system, PetscBool *drifted)
{
  int part[MIC_PARTS] = {0};
  int any             = !imprint->code || imprint->pattern != system->survey.pattern ||
            imprint->entries != MICRowsCount(&system->rows, 0, system->layout->n);

  PetscFunctionBegin;
  if (!any) Run(&(Pass){system, imprint->code, part});
  for (int p = 0; p < MIC_PARTS; p++) any |= part[p];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_LOR, system->layout->comm));
  *drifted = (PetscBool)any;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MICImprintFree(MICImprint *imprint)
{
  MICFree(imprint->code);
  *imprint = (MICImprint){0};
}
