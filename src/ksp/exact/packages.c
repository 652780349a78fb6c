#include "ksp/exact/packages.h"

/* From this mean length of a column on, nested dissection repays its search. It leaves this share of the flops there,
   and less by this power of the length beyond. Of the entries it leaves the root of that share. */
#define LONG_COLUMNS    500
#define DISSECTED_FLOPS 0.5
#define DISSECTED_POWER 0.3
/* Pivots for a zero diagonal add fill that no count foresees, most of all where the order leaves the diagonal */
#define DELAYED_FILL     1.5
#define UNSYMMETRIC_FILL 6
/* Without pivoting a zero diagonal is a gamble, which is taken last */
#define GAMBLE         100
#define CACHED_ENTRIES 5e5

/* Work and bytes. They decide between methods, so an error of a half does little harm. */
typedef struct {
  MatSolverType name;
  double        perFlop, perEntry, perRow;  /* of the factorisation */
  double        solvePerEntry, solvePerRow; /* the first for each entry of either sweep */
  double        bytesPerEntry;
} Tariff;

/* PETSc's own has no dense kernels, but also no overhead for a front */
static const Tariff tariffs[MIC_PACKAGES] = {
    [MIC_OWN_LU]       = {MATSOLVERPETSC, 0.9, 50, 300, 2.5, 20, sizeof(PetscScalar) + 3 * sizeof(PetscInt)},
    [MIC_CHOLMOD]      = {MATSOLVERCHOLMOD, 0.07, 50, 1500, 2, 300, 2 * sizeof(PetscScalar)},
    [MIC_MUMPS]        = {MATSOLVERMUMPS, 0.07, 40, 5000, 2.5, 1800, 2 * sizeof(PetscScalar)},
    [MIC_SHARED_MUMPS] = {MATSOLVERMUMPS, 0.07, 40, 5000, 2.5, 1800, 3 * sizeof(PetscScalar)},
    [MIC_UMFPACK]      = {MATSOLVERUMFPACK, 0.25, 80, 2500, 4, 200, 3 * sizeof(PetscScalar)},
};

MatSolverType MICPackageName(MICPackage package)
{
  return tariffs[package].name;
}

PetscBool MICPackageExists(MICPackage package)
{
  if (package == MIC_MUMPS || package == MIC_SHARED_MUMPS) return (PetscBool)PetscDefined(HAVE_MUMPS);
  return (PetscBool)(package == MIC_OWN_LU || PetscDefined(HAVE_SUITESPARSE));
}

PetscBool MICPackageSuits(MICPackage package, const MICFacts *f)
{
  const bool indexed = 4 * f->fill.entries < (double)PETSC_MAX_INT;

  if (f->size.entries == 0) return PETSC_FALSE;
  if (package == MIC_OWN_LU) return (PetscBool)indexed;
  if (package == MIC_CHOLMOD) return (PetscBool)(indexed && f->symmetric && f->definite);
  return (PetscBool)(package != MIC_SHARED_MUMPS || f->size.ranks > 1);
}

PetscBool MICPackageTakesCholesky(MICPackage package, const MICFacts *f)
{
  return (PetscBool)(f->symmetric && package != MIC_OWN_LU && package != MIC_UMFPACK);
}

/* A product is up to three times as fast while its matrix stays in cache, and a factorisation is not */
static double Dearness(MICSize size)
{
  return 0.7 + 1.3 * CACHED_ENTRIES / (CACHED_ENTRIES + size.entries);
}

double MICCountWork(MICSize size)
{
  return (50 * size.entries + 700 * size.rows) * size.ranks * Dearness(size);
}

MICQuote MICPackageQuote(MICPackage package, const MICFacts *f)
{
  const Tariff *t     = &tariffs[package];
  const double  ranks = f->size.ranks, rows = f->size.rows, triangles = MICPackageTakesCholesky(package, f) ? 1 : 2;
  const bool    shared = package == MIC_SHARED_MUMPS, pivots = package != MIC_OWN_LU;
  const double  column   = f->fill.flops / fmax(1, f->fill.entries);
  const bool    dissects = pivots && package != MIC_UMFPACK && column > LONG_COLUMNS;
  const double  growth   = f->fullDiagonal || !pivots ? 1 : package == MIC_UMFPACK ? UNSYMMETRIC_FILL : DELAYED_FILL;
  const double  left     = dissects && f->counted ? DISSECTED_FLOPS * pow(LONG_COLUMNS / column, DISSECTED_POWER) : 1;
  const double  entries  = triangles * growth * f->fill.entries * sqrt(left);
  const double  flops    = triangles * growth * growth * f->fill.flops * left;
  MICQuote      q        = {.dissects = (PetscBool)dissects,
                            .ownOrder = (PetscBool)(dissects || (pivots && package != MIC_CHOLMOD))};

  q.analysis = MICCountWork(f->size) * (dissects ? 4 : q.ownOrder ? 1.5 : 0.3);
  q.numeric  = t->perFlop * flops * (PetscDefined(USE_COMPLEX) ? 2 : 1) + t->perEntry * entries + t->perRow * rows;
  q.numeric *= Dearness(f->size) * (shared ? pow(ranks, 0.3) : ranks) * (pivots || f->fullDiagonal ? 1 : GAMBLE);
  q.solve = (t->solvePerEntry * entries * 2 / triangles + t->solvePerRow * rows) * (shared ? pow(ranks, 0.7) : ranks);
  /* The first rank also holds a copy of the matrix or its graph, and what the order needs */
  q.bytes = t->bytesPerEntry * entries / (shared ? ranks : 1) + (shared ? 12 : 32) * f->size.entries + 200 * rows;
  return q;
}
