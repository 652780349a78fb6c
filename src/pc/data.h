/* The inside of PCMONTECARLO */
#pragma once

#include <petsc/private/pcimpl.h>
#include "method/apply.h"
#include "pc/stopping.h"

typedef struct {
  MICOptions        options;
  MICSettings       settings;
  MICHints          hints;
  MICPreconditioner M;
  PetscBool         applied;     /* since M was set */
  PetscObjectId     id;          /* of its matrix, */
  PetscObjectState  state;       /* as it was */
  char              unfit[64];   /* the last KSP, if it needs a fixed operator and this is not one */
  PetscBool         fixedSweeps; /* inside a KSPSolve() that takes no norms */
  int               blasHolds;
  PetscBool         steered;   /* by micauto, which says when to build it and how */
  PetscBool         owed;      /* so M is not that of the last set-up */
  PetscBool         asSteered; /* M is what micauto has last asked for */
  PetscBool         held;      /* micauto is solving with it */
  MICStopping       stopping;  /* for a method of PETSc's that stops on a norm of M r */
} PC_MonteCarlo;

#define MIC_IGNORED "some of the given options belong to another type, and have no effect\n"
#define MIC_UNFIT   "the method is not linear, but KSP %s needs a fixed operator: use fgmres, fcg or richardson\n"

static inline bool PCIsMonteCarlo(PC pc)
{
  const char *type = ((PetscObject)pc)->type_name;

  return type && !strcmp(type, PCMONTECARLO);
}

/* After a failed set-up it is, and gives infinities */
static inline PetscBool PCMonteCarloIsLinear(PC pc)
{
  const MICMethod *method = ((PC_MonteCarlo *)pc->data)->M.method;

  return (PetscBool)(!method || method->applyTranspose);
}
