/* The parsers of Matrix Market text and of PETSc's binary files. docs/files.md states what they read, and the limits.
 */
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

/* A reader of plain, bzip2 and xz data, to be opened and freed by the caller */
struct archive *MarketArchive(void);

/* Each reads a matrix, or else a row or column of the given length */
bool MarketRead(struct archive *, PetscInt length, Market *);
bool MarketReadBinary(struct archive *, PetscInt length, Market *);
/* If the matrix is one triangle, as SBAIJ saves it, adds the other. Returns whether it was. */
bool MarketCompleteTriangle(Market *);
void MarketFree(Market *);
