/* Runs a chain on threads */
#pragma once

#include "kernels/base/settings.h"
#include "kernels/spgemm/chain.h"

/* Returns false if memory runs out. It stops early, with that many entries, at a result too large for PetscInt. */
bool MICChainMultiply(const MICChain *, const MICSettings *, MICResult *);
void MICResultRelease(MICResult *, PetscInt row); /* says that the rows up to this one have been read, in order */
void MICResultFree(MICResult *);
