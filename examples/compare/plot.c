/* Each run's residual against time, as SVG. Its only words are the names of PETSc's types. */
#include <errno.h>
#include "compare.h"

enum { LEFT = 70, TOP = 40, WIDTH = 520, HEIGHT = 320, LEGEND = 250, FEWEST = -16, MOST = 2 };

typedef struct {
  FILE  *file;
  double seconds;     /* at the right edge */
  int    least, most; /* powers of ten */
} Chart;

static double X(const Chart *c, double time)
{
  return LEFT + WIDTH * time / c->seconds;
}

/* A NaN goes to the top, with all that has diverged */
static double Exponent(double residual)
{
  return isnan(residual) ? MOST : fmin(fmax(log10(fmax(residual, 1e-300)), FEWEST), MOST);
}

static double Y(const Chart *c, double exponent)
{
  return TOP + HEIGHT * (c->most - exponent) / (c->most - c->least);
}

static void DrawAxes(const Chart *c)
{
  const double unit = pow(10, floor(log10(c->seconds / 4))), units = c->seconds / unit;
  const double step = unit * (units > 20 ? 5 : units > 8 ? 2 : 1);

  for (int e = c->most; e >= c->least; e -= 2)
    (void)fprintf(c->file, "<path d='M%d %.1fh%d' stroke='#ddd'/><text x='%d' y='%.1f' text-anchor='end'>1e%d</text>\n",
                  LEFT, Y(c, e), WIDTH, LEFT - 6, Y(c, e) + 4, e);
  for (int k = 0; k * step <= c->seconds; k++)
    (void)fprintf(c->file,
                  "<path d='M%.1f %dv%d' stroke='#ddd'/><text x='%.1f' y='%d' text-anchor='middle'>%g</text>\n",
                  X(c, k * step), TOP, HEIGHT, X(c, k * step), TOP + HEIGHT + 18, k * step);
  (void)fprintf(c->file, "<text x='%d' y='24' font-weight='bold'>Relative residual</text>\n", LEFT);
  (void)fprintf(c->file, "<text x='%d' y='%d' text-anchor='middle'>seconds, set-up included</text>\n", LEFT + WIDTH / 2,
                TOP + HEIGHT + 40);
}

/* One that has not converged is dashed */
static void DrawRun(const Chart *c, const Run *run, int k)
{
  static const char *const colors[MOST_RUNS] = {"#1f6fb2", "#e08a1e", "#2c9a4b", "#c8372d", "#8a5cb8", "#8c564b",
                                                "#d868b0", "#17a8b8", "#666666", "#a8a820", "#000000", "#88aadd"};
  char                     style[128];

  (void)snprintf(style, sizeof style, "fill='none' stroke='%s' stroke-width='%d'%s", colors[k], k ? 2 : 3,
                 run->outcome.converged ? "" : " stroke-dasharray='5 3'");
  (void)fprintf(c->file, "<polyline %s points='%d,%.1f", style, LEFT, Y(c, 0));
  for (int p = 0; p < run->points; p++)
    (void)fprintf(c->file, " %.1f,%.1f", X(c, run->time[p]), Y(c, Exponent(run->residual[p])));
  (void)fprintf(c->file, "'/>\n<path %s d='M%d %dh24'/>", style, LEFT + WIDTH + 16, TOP + 6 + 20 * k);
  (void)fprintf(c->file, "<text x='%d' y='%d'>%s, %s%s</text>\n", LEFT + WIDTH + 46, TOP + 10 + 20 * k, run->method,
                run->pc, strstr(run->matrix, MATMICCSR) ? ", " MATMICCSR : "");
}

static bool Draw(const char path[], const Run runs[], int count)
{
  Chart c = {fopen(path, "w"), 1e-6, -2, 0};

  if (!c.file) return false;
  for (const Run *run = runs; run < runs + count; run++)
    for (int p = 0; p < run->points; p++) {
      c.seconds = fmax(c.seconds, run->time[p]);
      c.least   = PetscMin(c.least, 2 * (int)floor(Exponent(run->residual[p]) / 2));
      c.most    = PetscMax(c.most, 2 * (int)ceil(Exponent(run->residual[p]) / 2));
    }
  (void)fprintf(c.file,
                "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' "
                "font-size='13'>\n<rect width='100%%' height='100%%' fill='white'/>\n",
                LEFT + WIDTH + LEGEND, TOP + HEIGHT + 52);
  DrawAxes(&c);
  for (int k = 0, drawn = 0; k < count; k++)
    if (runs[k].points) DrawRun(&c, &runs[k], drawn++);
  (void)fputs("</svg>\n", c.file);
  const bool ok = !ferror(c.file);

  return !fclose(c.file) && ok;
}

PetscErrorCode Plot(const char path[], const Run runs[], int count)
{
  int cause = !PetscGlobalRank && !Draw(path, runs, count) ? errno : 0;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Bcast(&cause, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  if (cause) Refuse("%s: %s", path, strerror(cause));
  PetscFunctionReturn(PETSC_SUCCESS);
}
