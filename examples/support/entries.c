#include <archive.h>
#include "entries.h"

#define SPARE_ROWS 10000000 /* beyond two for each entry; a short file must not claim all memory by its sizes */

bool MarketRefuse(Market *m, const char format[], ...)
{
  va_list arguments;

  va_start(arguments, format);
  if (!m->error[0]) (void)vsnprintf(m->error, sizeof m->error, format, arguments);
  va_end(arguments);
  for (char *c = m->error; *c; c++) /* it quotes the file, which may hold anything */
    if (*c < ' ' || *c > '~') *c = '?';
  return false;
}

struct archive *MarketArchive(void)
{
  struct archive *archive = archive_read_new();

  archive_read_support_filter_bzip2(archive);
  archive_read_support_filter_xz(archive);
  archive_read_support_format_empty(archive);
  archive_read_support_format_raw(archive);
  return archive;
}

static bool Damaged(struct archive *archive, Market *m)
{
  return MarketRefuse(m, "the file is damaged or truncated: %s", archive_error_string(archive));
}

bool MarketStart(struct archive *archive, Market *m)
{
  struct archive_entry *header;
  const int             status = archive_errno(archive) ? ARCHIVE_FATAL : archive_read_next_header(archive, &header);

  return status < ARCHIVE_OK ? Damaged(archive, m) : status != ARCHIVE_EOF;
}

size_t MarketTake(struct archive *archive, void *to, size_t bytes, Market *m)
{
  const la_ssize_t got = archive_read_data(archive, to, bytes);

  if (got < 0) Damaged(archive, m);
  return got < 0 ? 0 : (size_t)got;
}

bool MarketCheckSizes(Market *m, long long rows, long long cols, long long entries)
{
  if (PetscMax(rows, cols) <= 2 * entries + SPARE_ROWS) return true;
  return MarketRefuse(m, "%lld x %lld with %lld entries is past the limit of %d empty rows or columns", rows, cols,
                      entries, SPARE_ROWS);
}

/* Room grows with what the file holds, never with what it claims */
bool MarketAppend(Market *m, Entries *list, Entry entry)
{
  if (list->count == MOST_ENTRIES)
    return MarketRefuse(m, "both triangles together pass the limit of %d entries", MOST_ENTRIES);
  if (list->count == list->room) {
    Entry *larger = realloc(list->entry, (list->room = 2 * list->room + 1024) * sizeof *larger);

    if (!larger) return MarketRefuse(m, "there is no memory for the entries");
    list->entry = larger;
  }
  list->entry[list->count++] = entry;
  return true;
}

/* A stable counting sort by row or by column. Leaves in start[i] where key i begins. */
static void Sort(size_t count, const Entry from[], bool byRow, PetscInt keys, PetscInt start[], Entry to[])
{
  memset(start, 0, ((size_t)keys + 2) * sizeof *start);
  for (size_t k = 0; k < count; k++) start[(size_t)(byRow ? from[k].row : from[k].col) + 2]++;
  for (size_t i = 0; i < (size_t)keys; i++) start[i + 2] += start[i + 1];
  for (size_t k = 0; k < count; k++) to[start[(byRow ? from[k].row : from[k].col) + 1]++] = from[k];
}

bool MarketCompress(Market *m, const Entries *list)
{
  Entry   *byCol = calloc(list->count + 1, sizeof *byCol);
  PetscInt n     = 0;

  MarketFree(m);
  m->start      = calloc((size_t)PetscMax(m->rows, m->cols) + 2, sizeof *m->start);
  m->col        = calloc(list->count + 1, sizeof *m->col);
  m->val        = calloc(list->count + 1, sizeof *m->val);
  const bool ok = byCol && m->start && m->col && m->val;
  if (ok) {
    Sort(list->count, list->entry, false, m->cols, m->start, byCol);
    Sort(list->count, byCol, true, m->rows, m->start, list->entry);
  }
  free(byCol);
  if (!ok) return MarketRefuse(m, "there is no memory for the matrix");
  for (PetscInt i = 0, k = 0; i < m->rows; m->start[++i] = n)
    for (; k < m->start[i + 1]; k++) {
      const Entry *e = &list->entry[k];

      if (n == m->start[i] || m->col[n - 1] != e->col) {
        m->col[n]   = e->col;
        m->val[n++] = e->val;
      } else m->val[n - 1] += e->val;
    }
  return true;
}

void MarketFree(Market *m)
{
  free(m->start);
  free(m->col);
  free(m->val);
  m->start = m->col = NULL;
  m->val            = NULL;
}
