/* Stores a packed matrix's values */
#pragma once

#include "kernels/formats/packed.h"

bool MICPackedFill(MICPacked *); /* false when memory runs out */
/* Whether single precision holds the values exactly, as it does those of graphs and many hand-made operators */
bool MICTileRowsFitSingle(const MICTileRows *);
