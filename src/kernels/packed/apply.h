/* Products with a packed matrix */
#pragma once

#include "kernels/base/update.h"
#include "kernels/formats/packed.h"

/* Independent updates, in one pass. One that asks for dot products must come alone, and gets them from the next. */
void MICPackedApply(MICPacked *, int count, const MICUpdate[]);
/* One update of a square matrix, in one pass with that of vectors alone which makes its x. Its y may be the other's x.
 */
void MICPackedApplyAfter(MICPacked *, const MICUpdate *before, const MICUpdate *);
/* Sums the update's dot products in the order of the tiles, once its result is final */
void MICPackedSumDots(MICPacked *, const MICUpdate *);
/* Says that the rows which have entries in other are changed between those two calls */
void MICPackedExpectMore(MICPacked *, const MICSparse *other);
