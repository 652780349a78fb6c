/* Reads PETSc's binary files. Its own loaders trust a file's sizes and indices, and take no compressed data. */
#include <petscmat.h>
#include "entries.h"

#define PIECE         (1 << 20) /* numbers that are read at a time */
#define LARGEST_BLOCK 16        /* of an SBAIJ matrix that is looked for */

/* Reads count numbers into a new array, after lead zeros. Room grows with what the file holds. */
static void *TakeArray(struct archive *archive, size_t lead, size_t count, PetscDataType type, size_t size, Market *m)
{
  char  *array = calloc(lead + 1, size);
  size_t done  = 0;

  while (array && done < count && !m->error[0]) {
    const size_t more   = PetscMin(count - done, done + PIECE);
    char        *larger = realloc(array, (lead + done + more) * size);

    if (!larger) break;
    array = larger;
    if (MarketTake(archive, array + (lead + done) * size, more * size, m) < more * size)
      MarketRefuse(m, "the file is truncated, or was written by a PETSc with other scalars");
    else if (!PetscBinaryBigEndian()) (void)PetscByteSwap(array + (lead + done) * size, type, (PetscInt)more);
    done += more;
  }
  if (!array || done < count) MarketRefuse(m, "there is no memory for the entries");
  return array;
}

/* Returns how many of the bytes were there */
static size_t TakeIntegers(struct archive *archive, PetscInt count, PetscInt to[], Market *m)
{
  const size_t got = MarketTake(archive, to, (size_t)count * sizeof *to, m);

  if (!PetscBinaryBigEndian()) (void)PetscByteSwap(to, PETSC_INT, count);
  return got;
}

/* Turns the lengths into starts. A vector is one column. */
static bool CheckRows(Market *m, bool matrix, PetscInt entries)
{
  for (PetscInt i = 0; i < m->rows; i++) {
    const PetscInt begin = m->start[i], count = matrix ? m->start[i + 1] : 1;

    if (count < 0 || count > entries - begin) return MarketRefuse(m, "the rows' lengths do not add up");
    m->start[i + 1] = begin + count;
    for (PetscInt k = begin; k < begin + count; k++)
      if (m->col[k] < 0 || m->col[k] >= m->cols) return MarketRefuse(m, "a column index is out of range");
  }
  return m->start[m->rows] == entries || MarketRefuse(m, "the rows' lengths do not add up");
}

static bool ReadObject(struct archive *archive, bool matrix, Market *m)
{
  PetscInt     head[] = {0, 1, 0};
  const size_t count  = matrix ? 3 : 1;

  if (TakeIntegers(archive, (PetscInt)count, head, m) < count * sizeof *head)
    return MarketRefuse(m, "the file is truncated");
  const PetscInt entries = matrix ? head[2] : head[0];
  if (head[0] < 0 || head[1] < 0 || entries < 0)
    return MarketRefuse(m, "the sizes are negative, so this is not a sparse matrix");
  if (PetscMax(entries, PetscMax(head[0], head[1])) > MOST_ENTRIES)
    return MarketRefuse(m, "a size is past the limit of %d", MOST_ENTRIES);
  if (!MarketCheckSizes(m, head[0], head[1], entries)) return false;
  MarketFree(m);
  m->rows = head[0];
  m->cols = head[1];
  if (matrix) m->start = TakeArray(archive, 1, (size_t)m->rows, PETSC_INT, sizeof *m->start, m);
  if (matrix) m->col = TakeArray(archive, 0, (size_t)entries, PETSC_INT, sizeof *m->col, m);
  m->val = TakeArray(archive, 0, (size_t)entries, PETSC_SCALAR, sizeof *m->val, m);
  if (m->error[0]) return false;
  if (!matrix) m->start = calloc((size_t)entries + 1, sizeof *m->start);
  if (!matrix) m->col = calloc((size_t)entries + 1, sizeof *m->col);
  return m->start && m->col ? CheckRows(m, matrix, entries) : MarketRefuse(m, "there is no memory for the entries");
}

/* Sorts the rows and sums duplicates. With a block size, mirrors the blocks above the diagonal. */
static bool Rebuild(Market *m, PetscInt block)
{
  Entries list = {0};
  bool    ok   = true;

  for (PetscInt i = 0; ok && i < m->rows; i++)
    for (PetscInt k = m->start[i]; ok && k < m->start[i + 1]; k++) {
      ok = MarketAppend(m, &list, (Entry){i, m->col[k], m->val[k]});
      if (ok && block && m->col[k] / block > i / block) ok = MarketAppend(m, &list, (Entry){m->col[k], i, m->val[k]});
    }
  ok = ok && MarketCompress(m, &list);
  free(list.entry);
  return ok;
}

static bool IsSorted(const Market *m)
{
  for (PetscInt i = 0; i < m->rows; i++)
    for (PetscInt k = m->start[i] + 1; k < m->start[i + 1]; k++)
      if (m->col[k] <= m->col[k - 1]) return false;
  return true;
}

/* A file may hold several objects, such as a matrix and then its right-hand side. The first of the wanted kind counts.
 */
bool MarketReadBinary(struct archive *archive, PetscInt length, Market *m)
{
  const bool matrix = length == MARKET_ANY_SHAPE;
  PetscInt   kind   = 0;
  bool       found  = false;
  char       rest[BUFSIZ];

  *m = (Market){0};
  if (MarketStart(archive, m)) TakeIntegers(archive, 1, &kind, m);
  while (!found && (kind == MAT_FILE_CLASSID || kind == VEC_FILE_CLASSID) &&
         ReadObject(archive, kind == MAT_FILE_CLASSID, m)) {
    found = matrix == (kind == MAT_FILE_CLASSID);
    kind  = 0;
    if (TakeIntegers(archive, 1, &kind, m) && kind / 100 != MAT_FILE_CLASSID / 100)
      MarketRefuse(m, "the file is too long: it may hold complex values");
  }
  if (!found)
    MarketRefuse(m, "neither Matrix Market text nor a binary %s of this build of PETSc", matrix ? "matrix" : "vector");
  if (!matrix && m->rows != length) MarketRefuse(m, "the vector's length is not the matrix's");
  while (!m->error[0] && MarketTake(archive, rest, sizeof rest, m)) continue; /* a checksum comes last */
  if (!m->error[0] && (IsSorted(m) || Rebuild(m, 0))) return true;
  MarketFree(m);
  return false;
}

/* Whether whole blocks of this size make up the matrix, some above the diagonal and none below */
static bool IsUpper(const Market *m, PetscInt block)
{
  bool above = false;

  for (PetscInt i = 0; i < m->rows; i++) {
    const PetscInt begin = m->start[i], end = m->start[i + 1];

    if ((end - begin) % block) return false;
    for (PetscInt k = begin; k < end; k++)
      if (m->col[k] / block < i / block || m->col[k] % block != (k - begin) % block) return false;
    above |= begin < end && m->col[end - 1] / block > i / block;
  }
  return above;
}

bool MarketCompleteTriangle(Market *m)
{
  for (PetscInt block = 1; block <= LARGEST_BLOCK && m->rows == m->cols; block++)
    if (m->rows % block == 0 && IsUpper(m, block)) return Rebuild(m, block);
  return false;
}
