/* The order that the snapshots take, where the program's is a poor one. All is collective. */
#pragma once

#include "kernels/order/disorder.h"
#include "kernels/order/order.h"
#include "method/modes.h"

typedef struct {
  MatMICCSROrder reason; /* the last that any rank has */
  MICOrder      *order;  /* on every rank, unless that is MAT_MICCSR_ORDER_KEPT */
  uint64_t       pattern;
  PetscInt       node; /* these two tell whether the order can stay */
} MICOrdering;

/* Takes an ordering that is zero or was set before. If it has an order, makes a copy of the system in that, and
   permutes the modes, which may be NULL. Else it leaves the copy zero. */
PetscErrorCode MICReorder(MICOrdering *, const MICSystem *, MICModes *, MICSystem *copy);
