/* From a snapshot back to plain rows */
#pragma once

#include "kernels/formats/packed.h"

/* The nonzero entries, in any order within a row. The snapshot must have the order that it was given. Returns false
   when memory runs out. */
bool MICPackedUnpack(const MICPacked *snapshot, MICSparse *);
