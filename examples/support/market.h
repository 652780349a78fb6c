/* The Matrix Market parser. It calls neither PETSc nor MPI. docs/files.md states what it reads and its limits. */
#pragma once

#include <stdbool.h>
#include <petscsys.h>

struct archive;

/* Compressed rows with ascending columns, or the reason why there are none */
typedef struct {
  PetscInt     rows, cols, *start, *col;
  PetscScalar *val;
  bool         binary; /* the file is not text, but starts as PETSc's binary files do */
  long         line;   /* of the error, or 0 */
  char         error[256];
} Market;

#define MARKET_ANY_SHAPE (-1)

/* A reader of plain and compressed data, to be opened by the caller and released by MarketRead() */
struct archive *MarketArchive(void);

/* Reads a matrix, or else a row or column of the given length */
bool MarketRead(struct archive *, PetscInt length, Market *);
void MarketFree(Market *);
