/* Which solvers -petscmic_all leaves alone. An objection says why, after the word "since"; NULL means there is none. */
#pragma once

#include <stdbool.h>
#include "compat.h"

/* What a preconditioner is to us */
typedef enum {
  MIC_FACTORISATION, /* its applications are replaced, to rounding */
  MIC_BLACK_BOX,     /* its whole solver is, at that one's tolerances */
  MIC_OTHER_PC
} MICRole;

/* What a KSP tells its PC, which may not have a type yet */
typedef struct {
  const char *objection[MIC_OTHER_PC];
  bool        flexible; /* the method bears with a preconditioner that varies */
  bool        ahead;    /* it is being set up by the program, with no solve under way */
} MICTerms;

/* Those that are in the database now are taken to be the user's */
PetscErrorCode MICRulesLoad(PetscBool all);
PetscErrorCode MICRulesFree(void);

bool    MICIsSmall(Mat);
MICRole MICRoleOf(PC);

MICTerms MICMethodTerms(KSP); /* by its type and the user's options */
/* Adds what may change from solve to solve; among that, whether it is to be kept and whether it has a radius */
MICTerms       MICSolveTerms(KSP, MICTerms method, PetscBool keep, PetscBool bounded);
PetscErrorCode MICObjectToPC(PC, const MICTerms *, const char **objection);

/* Marks the options of a PC that is not set up as used, since they wait for that */
PetscErrorCode MICUseOptionsOf(PC);
