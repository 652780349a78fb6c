/* Reads Matrix Market text as people save it, and refuses what is ambiguous, in one pass of linear cost */
#define _POSIX_C_SOURCE 200809L
#include <archive.h>
#include <errno.h>
#include <strings.h>
#include "market.h"

#define LONGEST_LINE   (1 << 20)
#define LONGEST_NUMBER 1100 /* a double written out in full */
#define MOST_ENTRIES   (INT32_MAX - 1)
#define SPARE_ROWS     10000000 /* beyond one for each entry; a short file must not claim all memory by its size line */
#define MOST_WORDS     6

typedef enum { REAL, DOUBLE, INTEGER, UNSIGNED, PATTERN, COMPLEX } Field;
typedef enum { GENERAL, SYMMETRIC, SKEW, HERMITIAN } Symmetry;

typedef struct {
  PetscInt    row, col;
  PetscScalar val;
} Entry;

typedef struct {
  Market         *m;
  struct archive *archive;
  char           *buffer, *next, *end; /* the text that is not yet parsed lies between next and end */
  bool            ended;
  char           *word[MOST_WORDS];
  int             words;
  bool            vector, array;
  Field           field;
  Symmetry        symmetry;
  long long       claimed;
  long            firstLine[2]; /* of the entries below, and above, the diagonal */
  Entry          *entry;
  size_t          count, room;
} Parser;

/* Keeps the first cause, and returns false */
__attribute__((format(printf, 2, 3))) static bool Refuse(const Parser *p, const char format[], ...)
{
  va_list arguments;

  va_start(arguments, format);
  if (!p->m->error[0]) (void)vsnprintf(p->m->error, sizeof p->m->error, format, arguments);
  va_end(arguments);
  for (char *c = p->m->error; *c; c++) /* it quotes the file, which may hold anything */
    if (*c < ' ' || *c > '~') *c = '?';
  return false;
}

static bool Refill(Parser *p)
{
  const size_t kept = (size_t)(p->end - p->next);

  if (kept == LONGEST_LINE) return Refuse(p, "the line is longer than the limit of %d bytes", LONGEST_LINE);
  memmove(p->buffer, p->next, kept);
  const la_ssize_t got = archive_read_data(p->archive, p->buffer + kept, LONGEST_LINE - kept);
  if (got < 0) return Refuse(p, "the file is damaged or truncated: %s", archive_error_string(p->archive));
  p->next  = p->buffer;
  p->end   = p->buffer + kept + got;
  *p->end  = 0;
  p->ended = !got;
  return true;
}

/* The next line, which may end in LF, CRLF or CR; NULL at the end of the file or after an error */
static char *NextLine(Parser *p)
{
  size_t length = 0;

  if (p->ended && p->next == p->end) return NULL;
  p->m->line++;
  for (;;) {
    length += strcspn(p->next + length, "\r\n");
    const char *stop = p->next + length;
    if (stop < p->end && !*stop) {
      p->m->binary = p->m->line == 1 && !length;
      Refuse(p, "the file is not plain text. Save it as ASCII or UTF-8");
      return NULL;
    }
    if (p->ended || stop + (*stop == '\r') < p->end) break;
    if (!Refill(p)) return NULL;
  }
  char *line = p->next;
  if (line == p->end) {
    p->m->line--;
    return NULL;
  }
  p->next += length + (line[length] != 0) + (line[length] == '\r' && line[length + 1] == '\n');
  line[length] = 0;
  return line;
}

static bool IsBlank(char c)
{
  return c == ' ' || c == '\t' || c == '\f' || c == '\v';
}

/* Cuts a line into words, up to a comment */
static void Split(Parser *p, char *c)
{
  for (p->words = 0; p->words < MOST_WORDS;) {
    while (IsBlank(*c)) c++;
    if (!*c || *c == '%') return;
    p->word[p->words++] = c;
    while (*c && !IsBlank(*c)) c++;
    if (*c) *c++ = 0;
  }
}

static bool NextWords(Parser *p)
{
  for (char *line; (line = NextLine(p));) {
    Split(p, line);
    if (p->words) return true;
  }
  return false;
}

/* The position of word k in a list that NULL ends, or -1 */
static int Choice(const Parser *p, int k, const char *const names[], const char what[])
{
  for (int n = 0; names[n]; n++)
    if (!strcasecmp(p->word[k], names[n])) return n;
  Refuse(p, "the banner's %s '%.40s' is unknown", what, p->word[k]);
  return -1;
}

static bool ReadBanner(Parser *p)
{
  static const char *const objects[] = {"matrix", "vector", NULL}, *const formats[] = {"coordinate", "array", NULL};
  static const char *const fields[]     = {"real", "double", "integer", "unsigned-integer", "pattern", "complex", NULL};
  static const char *const symmetries[] = {"general", "symmetric", "skew-symmetric", "hermitian", NULL};

  while (!p->words) {
    char *line = NextLine(p);

    if (!line) return Refuse(p, "the file is empty");
    if (!strncmp(line, "\xef\xbb\xbf", 3)) line += 3;
    Split(p, line + strspn(line, " \t%"));
  }
  if (p->words != 5 || strcasecmp(p->word[0], "MatrixMarket") != 0)
    return Refuse(p, "expected a banner such as '%%%%MatrixMarket matrix coordinate real general'");
  const int object = Choice(p, 1, objects, "object"), format = Choice(p, 2, formats, "format");
  const int field = Choice(p, 3, fields, "field"), symmetry = Choice(p, 4, symmetries, "symmetry");
  if (p->m->error[0]) return false;
  p->vector   = object;
  p->array    = format;
  p->field    = (Field)field;
  p->symmetry = (Symmetry)symmetry;
  if (field == COMPLEX && !PetscDefined(USE_COMPLEX))
    return Refuse(p, "the values are complex, but this PETSc is built for real scalars");
  return !p->array || field != PATTERN || Refuse(p, "an array cannot be a pattern");
}

static bool ReadInteger(const Parser *p, int k, const char what[], long long least, long long most, long long *value)
{
  char *end;

  *value = strtoll(p->word[k], &end, 10);
  if (*end) return Refuse(p, "the %s '%.40s' is not a whole number", what, p->word[k]);
  if (*value < least) return Refuse(p, "the %s %.40s is out of range: the least is %lld", what, p->word[k], least);
  return *value <= most || Refuse(p, "the %s %.40s is out of range: the limit is %lld", what, p->word[k], most);
}

static bool ReadReal(const Parser *p, int k, PetscReal *value)
{
  const char *word = p->word[k];
  char        text[LONGEST_NUMBER + 2], *end;

  errno         = 0;
  double number = strtod(word, &end);
  /* Fortran marks an exponent by D or Q, or by its sign alone if it has three digits */
  if (*end && end > word && strchr("dDqQ+-", *end) && strlen(word) <= LONGEST_NUMBER &&
      (*end > '9' || strlen(end) == 4)) {
    (void)snprintf(text, sizeof text, "%.*se%s", (int)(end - word), word, end + (*end > '9'));
    number = strtod(text, &end);
  }
  if (*end == ',') return Refuse(p, "the value '%.40s' has a comma. Write a decimal point, and no separators", word);
  if (*end) return Refuse(p, "the value '%.40s' is not a number", word);
  *value = (PetscReal)number;
  return !isinf(*value) || (isinf(number) && errno != ERANGE) ||
         Refuse(p, "the value %.40s overflows PETSc's reals", word);
}

static bool ReadSizes(Parser *p, PetscInt length)
{
  const int sizes = p->vector ? 1 : 2;
  long long rows, cols = 1;

  if (!NextWords(p)) return Refuse(p, "the file is truncated: it has no size line");
  if (p->words != sizes + !p->array) return Refuse(p, "expected a size line of %d whole numbers", sizes + !p->array);
  if (!ReadInteger(p, 0, "number of rows", 0, MOST_ENTRIES, &rows)) return false;
  if (!p->vector && !ReadInteger(p, 1, "number of columns", 0, MOST_ENTRIES, &cols)) return false;
  if (p->symmetry != GENERAL && rows != cols)
    return Refuse(p, "a matrix with a symmetry must be square, not %lld x %lld", rows, cols);
  if (length != MARKET_ANY_SHAPE && !(rows == length && cols == 1) && !(rows == 1 && cols == length))
    return Refuse(p, "expected a vector of length %lld, as the matrix has, not %lld x %lld", (long long)length, rows,
                  cols);
  p->claimed = p->symmetry == GENERAL ? rows * cols : rows * (rows + (p->symmetry == SKEW ? -1 : 1)) / 2;
  if (!p->array && !ReadInteger(p, sizes, "number of entries", 0, MOST_ENTRIES, &p->claimed)) return false;
  if (p->claimed > MOST_ENTRIES)
    return Refuse(p, "an array of %lld entries is past the limit of %d", p->claimed, MOST_ENTRIES);
  if (length == MARKET_ANY_SHAPE && PetscMax(rows, cols) > 2 * p->claimed + SPARE_ROWS)
    return Refuse(p, "%lld x %lld with %lld entries is past the limit of %d empty rows or columns", rows, cols,
                  p->claimed, SPARE_ROWS);
  p->m->rows = (PetscInt)rows;
  p->m->cols = (PetscInt)cols;
  return true;
}

/* Room grows with what the file holds, never with what it claims */
static bool Append(Parser *p, Entry entry)
{
  if (p->count == MOST_ENTRIES) return Refuse(p, "both triangles together pass the limit of %d entries", MOST_ENTRIES);
  if (p->count == p->room) {
    Entry *larger = realloc(p->entry, (p->room = 2 * p->room + 1024) * sizeof *larger);

    if (!larger) return Refuse(p, "there is no memory for the entries");
    p->entry = larger;
  }
  p->entry[p->count++] = entry;
  return true;
}

/* Reads the entry on the current line. In an array, row and col give its place. */
static bool ReadEntry(Parser *p, long long row, long long col)
{
  const int indices = p->array ? 0 : p->vector ? 1 : 2, values = p->field == PATTERN ? 0 : p->field == COMPLEX ? 2 : 1;
  PetscReal part[] = {1, 0};

  if (p->words != indices + values)
    return Refuse(p, "the line has too %s fields: expected %d, separated by blanks",
                  p->words < indices + values ? "few" : "many", indices + values);
  if (indices > 0 && !ReadInteger(p, 0, "row index", 1, p->m->rows, &row)) return false;
  if (indices > 1 && !ReadInteger(p, 1, "column index", 1, p->m->cols, &col)) return false;
  for (int k = 0; k < values; k++)
    if (!ReadReal(p, indices + k, &part[k])) return false;
  Entry entry = {(PetscInt)row - 1, (PetscInt)col - 1, 0};
  memcpy(&entry.val, part, sizeof entry.val);
  if (row != col && !p->firstLine[row < col]) p->firstLine[row < col] = p->m->line;
  return (p->array && entry.val == 0 && !signbit(part[0])) || Append(p, entry);
}

static bool ReadEntries(Parser *p)
{
  const int skew = p->symmetry == SKEW;
  long long row = 1 + skew, col = 1;

  for (long long k = 0; k < p->claimed; k++) {
    if (!NextWords(p))
      return Refuse(p, "too few entries: the file ends after %lld of %lld, so it may be truncated", k, p->claimed);
    if (!ReadEntry(p, row, col)) return false;
    if (!p->array || ++row <= p->m->rows) continue;
    col++;
    row = p->symmetry == GENERAL ? 1 : col + skew;
  }
  if (NextWords(p)) Refuse(p, "too many entries: the size line gives %lld", p->claimed);
  return !p->m->error[0];
}

/* A stable counting sort by row or by column. Leaves in start[i] where key i begins. */
static void Sort(size_t count, const Entry from[], bool byRow, PetscInt keys, PetscInt start[], Entry to[])
{
  memset(start, 0, ((size_t)keys + 2) * sizeof *start);
  for (size_t k = 0; k < count; k++) start[(size_t)(byRow ? from[k].row : from[k].col) + 2]++;
  for (size_t i = 0; i < (size_t)keys; i++) start[i + 2] += start[i + 1];
  for (size_t k = 0; k < count; k++) to[start[(byRow ? from[k].row : from[k].col) + 1]++] = from[k];
}

/* Sorts the entries into rows, and sums duplicates in the file's order */
static bool Compress(const Parser *p)
{
  Market  *m     = p->m;
  Entry   *byCol = calloc(p->count + 1, sizeof *byCol);
  PetscInt n     = 0;

  MarketFree(m);
  m->start      = calloc((size_t)PetscMax(m->rows, m->cols) + 2, sizeof *m->start);
  m->col        = calloc(p->count + 1, sizeof *m->col);
  m->val        = calloc(p->count + 1, sizeof *m->val);
  const bool ok = byCol && m->start && m->col && m->val;
  if (ok) {
    Sort(p->count, p->entry, false, m->cols, m->start, byCol);
    Sort(p->count, byCol, true, m->rows, m->start, p->entry);
  }
  free(byCol);
  if (!ok) return Refuse(p, "there is no memory for the matrix");
  for (PetscInt i = 0, k = 0; i < m->rows; m->start[++i] = n)
    for (; k < m->start[i + 1]; k++) {
      const Entry *e = &p->entry[k];

      if (n == m->start[i] || m->col[n - 1] != e->col) {
        m->col[n]   = e->col;
        m->val[n++] = e->val;
      } else m->val[n - 1] += e->val;
    }
  return true;
}

/* Adds the other triangle. A file that lists a pair on both sides may mean their sum, or either one. */
static bool Mirror(Parser *p)
{
  Market      *m     = p->m;
  const size_t count = p->count;
  const bool   mixed = p->firstLine[0] && p->firstLine[1];
  PetscInt     whole = 0;

  if (mixed && !Compress(p)) return false;
  for (PetscInt i = 0; mixed && i < m->rows; i++)
    for (PetscInt k = m->start[i]; k < m->start[i + 1]; k++) whole += m->col[k] == i ? 1 : 2;
  for (size_t k = 0; k < count; k++) {
    const Entry e = p->entry[k];

    if (e.row != e.col && !Append(p, (Entry){e.col, e.row,
                                             p->symmetry == SKEW        ? -e.val
                                             : p->symmetry == HERMITIAN ? PetscConj(e.val)
                                                                        : e.val}))
      return false;
  }
  if (!Compress(p)) return false;
  if (!mixed || m->start[m->rows] == whole) return true;
  m->line = PetscMax(p->firstLine[0], p->firstLine[1]);
  return Refuse(p, "both triangles are listed, but the banner names a symmetry. List one, or write 'general'");
}

struct archive *MarketArchive(void)
{
  struct archive *archive = archive_read_new();

  archive_read_support_filter_gzip(archive);
  archive_read_support_filter_bzip2(archive);
  archive_read_support_filter_xz(archive);
  archive_read_support_format_empty(archive);
  archive_read_support_format_raw(archive);
  return archive;
}

bool MarketRead(struct archive *archive, PetscInt length, Market *m)
{
  Parser                p = {.m = m, .archive = archive, .buffer = calloc(LONGEST_LINE + 1, 1)};
  struct archive_entry *header;
  const int             status = archive_errno(archive) ? ARCHIVE_FATAL : archive_read_next_header(archive, &header);

  *m     = (Market){0};
  p.next = p.end = p.buffer;
  p.ended        = status == ARCHIVE_EOF;
  if (!p.buffer) Refuse(&p, "there is no memory to read the file");
  else if (status < ARCHIVE_OK) Refuse(&p, "the file is damaged or truncated: %s", archive_error_string(archive));
  const bool ok = !m->error[0] && ReadBanner(&p) && ReadSizes(&p, length) && ReadEntries(&p) &&
                  (p.symmetry == GENERAL ? Compress(&p) : Mirror(&p));
  if (!ok) MarketFree(m);
  free(p.buffer);
  free(p.entry);
  archive_read_free(archive);
  return ok;
}

void MarketFree(Market *m)
{
  free(m->start);
  free(m->col);
  free(m->val);
  m->start = m->col = NULL;
  m->val            = NULL;
}
