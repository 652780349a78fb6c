/* The inside of PCMONTECARLO */
#pragma once

#include <petsc/private/pcimpl.h>
#include "method/apply.h"
#include "pc/stopping.h"

typedef struct {
  MCOptions        options;
  MICSettings      settings;
  MCCoordinates    coordinates;
  MCMethod         method;
  PetscBool        isSet;       /* the method holds a matrix, or the reason why not */
  PetscBool        applied;     /* since then */
  PetscObjectId    id;          /* of that matrix, */
  PetscObjectState state;       /* as it was */
  char             unfit[64];   /* the last KSP, if it needs a fixed operator and this is not one */
  PetscBool        fixedSweeps; /* inside a KSPSolve() that takes no norms */
  int              blasHolds;
  MICStopping      stopping; /* for a method of PETSc's that stops on a norm of M r */
} PC_MonteCarlo;

#define MC_IGNORED  "some of the given options belong to another type, and have no effect\n"
#define MC_UNFIT    "type random is not linear, but KSP %s needs a fixed operator: use fgmres, fcg or richardson\n"
#define MC_NO_GRIDS "grids were tried and given up, because %s\n"
