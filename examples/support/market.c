/* Reads Matrix Market text as people save it, and refuses what is ambiguous, in one pass of linear cost */
#define _POSIX_C_SOURCE 200809L
#include <errno.h>
#include <strings.h>
#include "entries.h"

#define LONGEST_LINE   (1 << 20)
#define LONGEST_NUMBER 1100 /* a double written out in full */
#define MOST_WORDS     6

typedef enum { REAL, DOUBLE, INTEGER, UNSIGNED, PATTERN, COMPLEX } Field;
typedef enum { GENERAL, SYMMETRIC, SKEW, HERMITIAN } Symmetry;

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
  Entries         list;
} Parser;

static bool Refill(Parser *p)
{
  const size_t kept = (size_t)(p->end - p->next);

  if (kept == LONGEST_LINE) return MarketRefuse(p->m, "the line is longer than the limit of %d bytes", LONGEST_LINE);
  memmove(p->buffer, p->next, kept);
  const size_t got = MarketTake(p->archive, p->buffer + kept, LONGEST_LINE - kept, p->m);
  if (p->m->error[0]) return false;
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
      MarketRefuse(p->m, "the file is not plain text. Save it as ASCII or UTF-8");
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
  MarketRefuse(p->m, "the banner's %s '%.40s' is unknown", what, p->word[k]);
  return -1;
}

static bool ReadBanner(Parser *p)
{
  static const char *const objects[] = {"matrix", "vector", NULL}, *const formats[] = {"coordinate", "array", NULL};
  static const char *const fields[]     = {"real", "double", "integer", "unsigned-integer", "pattern", "complex", NULL};
  static const char *const symmetries[] = {"general", "symmetric", "skew-symmetric", "hermitian", NULL};

  while (!p->words) {
    char *line = NextLine(p);

    if (!line) return MarketRefuse(p->m, "the file is empty");
    if (!strncmp(line, "\xef\xbb\xbf", 3)) line += 3;
    Split(p, line + strspn(line, " \t%"));
  }
  if (p->words != 5 || strcasecmp(p->word[0], "MatrixMarket") != 0)
    return MarketRefuse(p->m, "expected a banner such as '%%%%MatrixMarket matrix coordinate real general'");
  const int object = Choice(p, 1, objects, "object"), format = Choice(p, 2, formats, "format");
  const int field = Choice(p, 3, fields, "field"), symmetry = Choice(p, 4, symmetries, "symmetry");
  if (p->m->error[0]) return false;
  p->vector   = object;
  p->array    = format;
  p->field    = (Field)field;
  p->symmetry = (Symmetry)symmetry;
  if (field == COMPLEX && !PetscDefined(USE_COMPLEX))
    return MarketRefuse(p->m, "the values are complex, but this PETSc is built for real scalars");
  return !p->array || field != PATTERN || MarketRefuse(p->m, "an array cannot be a pattern");
}

static bool ReadInteger(const Parser *p, int k, const char what[], long long least, long long most, long long *value)
{
  char *end;

  *value = strtoll(p->word[k], &end, 10);
  if (*end) return MarketRefuse(p->m, "the %s '%.40s' is not a whole number", what, p->word[k]);
  if (*value < least)
    return MarketRefuse(p->m, "the %s %.40s is out of range: the least is %lld", what, p->word[k], least);
  return *value <= most ||
         MarketRefuse(p->m, "the %s %.40s is out of range: the limit is %lld", what, p->word[k], most);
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
  if (*end == ',')
    return MarketRefuse(p->m, "the value '%.40s' has a comma. Write a decimal point, and no separators", word);
  if (*end) return MarketRefuse(p->m, "the value '%.40s' is not a number", word);
  *value = (PetscReal)number;
  return !isinf(*value) || (isinf(number) && errno != ERANGE) ||
         MarketRefuse(p->m, "the value %.40s overflows PETSc's reals", word);
}

static bool ReadSizes(Parser *p, PetscInt length)
{
  const int sizes = p->vector ? 1 : 2;
  long long rows, cols = 1;

  if (!NextWords(p)) return MarketRefuse(p->m, "the file is truncated: it has no size line");
  if (p->words != sizes + !p->array)
    return MarketRefuse(p->m, "expected a size line of %d whole numbers", sizes + !p->array);
  if (!ReadInteger(p, 0, "number of rows", 0, MOST_ENTRIES, &rows)) return false;
  if (!p->vector && !ReadInteger(p, 1, "number of columns", 0, MOST_ENTRIES, &cols)) return false;
  if (p->symmetry != GENERAL && rows != cols)
    return MarketRefuse(p->m, "a matrix with a symmetry must be square, not %lld x %lld", rows, cols);
  if (length != MARKET_ANY_SHAPE && !(rows == length && cols == 1) && !(rows == 1 && cols == length))
    return MarketRefuse(p->m, "expected a vector of length %lld, as the matrix has, not %lld x %lld", (long long)length,
                        rows, cols);
  p->claimed = p->symmetry == GENERAL ? rows * cols : rows * (rows + (p->symmetry == SKEW ? -1 : 1)) / 2;
  if (!p->array && !ReadInteger(p, sizes, "number of entries", 0, MOST_ENTRIES, &p->claimed)) return false;
  if (p->claimed > MOST_ENTRIES)
    return MarketRefuse(p->m, "an array of %lld entries is past the limit of %d", p->claimed, MOST_ENTRIES);
  if (length == MARKET_ANY_SHAPE && !MarketCheckSizes(p->m, rows, cols, p->claimed)) return false;
  p->m->rows = (PetscInt)rows;
  p->m->cols = (PetscInt)cols;
  return true;
}

/* Reads the entry on the current line. In an array, row and col give its place. */
static bool ReadEntry(Parser *p, long long row, long long col)
{
  const int indices = p->array ? 0 : p->vector ? 1 : 2, values = p->field == PATTERN ? 0 : p->field == COMPLEX ? 2 : 1;
  PetscReal part[] = {1, 0};

  if (p->words != indices + values)
    return MarketRefuse(p->m, "the line has too %s fields: expected %d, separated by blanks",
                        p->words < indices + values ? "few" : "many", indices + values);
  if (indices > 0 && !ReadInteger(p, 0, "row index", 1, p->m->rows, &row)) return false;
  if (indices > 1 && !ReadInteger(p, 1, "column index", 1, p->m->cols, &col)) return false;
  for (int k = 0; k < values; k++)
    if (!ReadReal(p, indices + k, &part[k])) return false;
  Entry entry = {(PetscInt)row - 1, (PetscInt)col - 1, 0};
  memcpy(&entry.val, part, sizeof entry.val);
  if (row != col && !p->firstLine[row < col]) p->firstLine[row < col] = p->m->line;
  return (p->array && entry.val == 0 && !signbit(part[0])) || MarketAppend(p->m, &p->list, entry);
}

static bool ReadEntries(Parser *p)
{
  const int skew = p->symmetry == SKEW;
  long long row = 1 + skew, col = 1;

  for (long long k = 0; k < p->claimed; k++) {
    if (!NextWords(p))
      return MarketRefuse(p->m, "too few entries: the file ends after %lld of %lld, so it may be truncated", k,
                          p->claimed);
    if (!ReadEntry(p, row, col)) return false;
    if (!p->array || ++row <= p->m->rows) continue;
    col++;
    row = p->symmetry == GENERAL ? 1 : col + skew;
  }
  if (NextWords(p)) MarketRefuse(p->m, "too many entries: the size line gives %lld", p->claimed);
  return !p->m->error[0];
}

/* Adds the other triangle. A file that lists a pair on both sides may mean their sum, or either one. */
static bool Mirror(Parser *p)
{
  Market      *m     = p->m;
  const size_t count = p->list.count;
  const bool   mixed = p->firstLine[0] && p->firstLine[1];
  PetscInt     whole = 0;

  if (mixed && !MarketCompress(m, &p->list)) return false;
  for (PetscInt i = 0; mixed && i < m->rows; i++)
    for (PetscInt k = m->start[i]; k < m->start[i + 1]; k++) whole += m->col[k] == i ? 1 : 2;
  for (size_t k = 0; k < count; k++) {
    const Entry e = p->list.entry[k];

    if (e.row != e.col && !MarketAppend(p->m, &p->list,
                                        (Entry){e.col, e.row,
                                                p->symmetry == SKEW        ? -e.val
                                                : p->symmetry == HERMITIAN ? PetscConj(e.val)
                                                                           : e.val}))
      return false;
  }
  if (!MarketCompress(m, &p->list)) return false;
  if (!mixed || m->start[m->rows] == whole) return true;
  m->line = PetscMax(p->firstLine[0], p->firstLine[1]);
  return MarketRefuse(p->m, "both triangles are listed, but the banner names a symmetry. List one, or write 'general'");
}

bool MarketRead(struct archive *archive, PetscInt length, Market *m)
{
  Parser p = {.m = m, .archive = archive, .buffer = calloc(LONGEST_LINE + 1, 1)};

  *m     = (Market){0};
  p.next = p.end = p.buffer;
  p.ended        = !MarketStart(archive, m);
  if (!p.buffer) MarketRefuse(m, "there is no memory to read the file");
  const bool ok = !m->error[0] && ReadBanner(&p) && ReadSizes(&p, length) && ReadEntries(&p) &&
                  (p.symmetry == GENERAL ? MarketCompress(m, &p.list) : Mirror(&p));
  if (!ok) MarketFree(m);
  free(p.buffer);
  free(p.list.entry);
  return ok;
}
