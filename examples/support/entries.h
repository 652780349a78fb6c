/* What the readers of text and of binary files share. A function that returns false has noted the cause. */
#pragma once

#include "market.h"

#define MOST_ENTRIES (INT32_MAX - 1)

typedef struct {
  PetscInt    row, col;
  PetscScalar val;
} Entry;

typedef struct {
  Entry *entry;
  size_t count, room;
} Entries;

/* Keeps the first cause, and returns false */
bool   MarketRefuse(Market *, const char format[], ...) __attribute__((format(printf, 2, 3)));
bool   MarketStart(struct archive *, Market *);                        /* false too if the file is empty */
size_t MarketTake(struct archive *, void *to, size_t bytes, Market *); /* fewer only at the end, or on an error */
bool   MarketCheckSizes(Market *, long long rows, long long cols, long long entries);
bool   MarketAppend(Market *, Entries *, Entry);
bool   MarketCompress(Market *, const Entries *); /* sorts them into rows, and sums duplicates in the file's order */
