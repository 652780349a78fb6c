/* The unit in which micauto weighs its choices is the work of one entry in a packed product. It stands for time, so on
   several ranks the work that one of them does alone counts once for each. */
#pragma once

#include <petscsys.h>

typedef struct {
  double rows, entries;
  int    ranks;
} MICSize;

/* Beside its entries, a product moves two vectors, is called, and on several ranks waits for messages */
static inline double MICProductWork(MICSize size)
{
  return size.entries + 2 * size.rows + 1000 + (size.ranks > 1 ? 4000.0 * size.ranks : 0);
}
