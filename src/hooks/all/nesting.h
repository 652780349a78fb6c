/* Which solver is being set up or is solving, so that one inside it knows what it is a part of */
#pragma once

#include <stdbool.h>
#include <petscpc.h>

typedef struct {
  PC   pc;      /* of the innermost solver, or NULL outside all */
  bool ours;    /* one of them is a stand-in, whose parts are not the program's */
  bool exact;   /* a factorisation in here may give way to another exact solver */
  bool inexact; /* and an iteration to another of the same tolerance */
} MICNesting;

const MICNesting *MICNestingNow(void);
/* Both return what MICNestingLeave() puts back. Flexible is said of the Krylov method. */
MICNesting MICNestingEnter(PC, bool flexible);
MICNesting MICNestingEnterOurs(void);
void       MICNestingLeave(MICNesting outer);
