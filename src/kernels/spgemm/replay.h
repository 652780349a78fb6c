/* P^T A P again, for new values in the same patterns */
#pragma once

#include "kernels/base/settings.h"
#include "kernels/spgemm/chain.h"

/* It starts as zeros, and holds nothing while its result has no rows */
typedef struct {
  uint64_t  patterns; /* a hash of the chain's */
  MICSparse left;     /* the pattern of P^T, */
  PetscInt *source;   /* and where P has each of its entries */
  size_t   *start;    /* the pattern of P^T A, in the order of its sums */
  PetscInt *col;
  bool     *inner; /* for each row: it reads only the own blocks */
  MICResult result;
} MICReplay;

uint64_t MICChainHash(const MICChain *);
/* Rows that go abreast share their searches, and leave a replay little to save */
bool MICIsWorthReplaying(const MICResult *);
/* Takes over the chain's left factor and its result. Both return false if memory runs out. */
bool MICReplayCreate(MICChain *, MICResult *, int threads, MICReplay *);
bool MICReplayRun(const MICReplay *, const MICChain *, int threads); /* gives the bits that the chain would */
void MICReplayFree(MICReplay *);
