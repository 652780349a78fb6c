/* What auto chooses for each kind of survey, with no matrix */
#include "check.h"
#include "method/polynomial/weighting.h"
#include "method/types.h"

#define UNIFORM PC_MONTECARLO_UNIFORM
#define PRUNED  PC_MONTECARLO_PRUNED
#define GRIDS   PC_MONTECARLO_MULTILEVEL
#define NEUMANN PC_MONTECARLO_WEIGHTS_NEUMANN
#define CHEBY   PC_MONTECARLO_WEIGHTS_CHEBYSHEV
#define GMRES   PC_MONTECARLO_WEIGHTS_GMRES

typedef struct {
  const char *name;
  struct {
    bool      hermitian;
    PetscReal rows, length, radius, rowSum, coupling; /* a length of 0 stands for a shell */
  } survey;
  struct {
    PetscReal least, most, residual;
  } answer; /* to any question */
  PCMonteCarloType    type;
  PCMonteCarloWeights weights;
  PetscInt            degree;
} Row;

/* clang-format off */
static const Row table[] = {
  {"a shell",                    {true,  1e4, 0,  1e9, 0,     0},    {0.01, 2, 0},    UNIFORM, CHEBY,   2},
  {"nearly diagonal",            {true,  1e6, 7,  0.3, 0.7,   0.02}, {0, 0, 0},       UNIFORM, NEUMANN, 0},
  {"a mass matrix",              {true,  1e4, 27, 2.4, 1,     0.3},  {0.2, 3, 0},     UNIFORM, NEUMANN, 0},
  {"a short time step",          {true,  1e6, 7,  0.9, 0.1,   0.14}, {0, 0, 0},       UNIFORM, CHEBY,   6},
  {"a small 3-D grid",           {true,  1e3, 7,  1,   0.1,   0.15}, {0, 0, 0},       UNIFORM, CHEBY,   6},
  {"layered media",              {true,  2e3, 7,  1,   0.001, 0.48}, {0, 0, 0},       PRUNED,  NEUMANN, 0},
  {"a shell without modes",      {true,  1e4, 50, 30,  0.5,   0.9},  {0.01, 4, 0},    PRUNED,  NEUMANN, 0},
  {"a solid without modes",      {true,  1e3, 80, 4,   0.05,  0.2},  {0.02, 3, 0},    UNIFORM, CHEBY,   6},
  {"indefinite",                 {true,  1e4, 5,  5,   -4,    0.9},  {-4, 6, 0},      UNIFORM, GMRES,   10},
  {"upwind, nearly real",        {false, 1e3, 7,  1,   0.1,   0.2},  {0, 0, 0.1},     UNIFORM, CHEBY,   6},
  {"upwind, far from real",      {false, 1e3, 7,  1,   0.1,   0.6},  {0, 0, 0.8},     UNIFORM, GMRES,   20},
  {"nonsymmetric and easy",      {false, 1e4, 9,  3,   0.2,   0.7},  {0.02, 2, 0.02}, UNIFORM, GMRES,   20},
  {"nonsymmetric and stubborn",  {false, 1e4, 9,  3,   0.2,   0.7},  {0.01, 2, 0.5},  PRUNED,  GMRES,   20},
};
/* clang-format on */

static MICSurvey SurveyOf(const Row *row)
{
  return (MICSurvey){.hasEntries    = (PetscBool)(row->survey.length > 0),
                     .hermitian     = (PetscBool)row->survey.hermitian,
                     .lastZero      = -1,
                     .sign          = 1,
                     .rows          = row->survey.rows,
                     .entries       = row->survey.rows * row->survey.length,
                     .radius        = row->survey.radius,
                     .rowSum        = row->survey.rowSum,
                     .coupling      = row->survey.coupling,
                     .defect        = 1,
                     .least         = 1,
                     .leastDiagonal = 1,
                     .mostDiagonal  = 1};
}

static MICSpectrum Answer(const Row *row, MICQuestion question)
{
  return (MICSpectrum){.asked    = question,
                       .steps    = question.steps,
                       .least    = row->answer.least,
                       .most     = row->answer.most,
                       .coupling = row->survey.coupling,
                       .residual = row->answer.residual};
}

/* The defaults, under a solver that stops on the true residual */
static MICOptions OnTheRight(void)
{
  MICOptions options = MICDefaults;

  options.needs = MIC_NEEDS_NOTHING;
  return options;
}

static void Check(const Row *row)
{
  const MICSurvey  survey   = SurveyOf(row);
  const MICOptions given    = OnTheRight();
  MICSpectrum      spectrum = {0};
  MICChoice        choice   = MICChoose(&survey, &spectrum, &given);
  PetscReal        trial    = MIC_UNTRIED;
  MICWeightsChoice weights;

  Case("%s", row->name);
  if (choice.question.steps) {
    spectrum = Answer(row, choice.question);
    choice   = MICChoose(&survey, &spectrum, &given);
  }
  do {
    weights = MICChooseWeights(&survey, &spectrum, &given, &choice.candidate->options, trial);
    if (weights.question.steps) spectrum = Answer(row, weights.question);
    if (weights.onTrial) trial = row->answer.residual;
  } while (weights.question.steps || weights.onTrial);
  Expect(choice.candidate->options.type == row->type && weights.weighting.weights == row->weights &&
             weights.weighting.degree == row->degree,
         "it chose %s with degree %d and %s weights, because %s", MICTypeGet(choice.candidate->options.type)->option,
         (int)weights.weighting.degree, PCMonteCarloWeightings[weights.weighting.weights], choice.candidate->reason);
}

typedef struct {
  const char *name;
  int         hermitian, hasModes;
  PetscReal   rows, radius, defect, least, breadth;
  bool        grids;
} Mesh;

/* clang-format off */
static const Mesh meshes[] = {
  {"a cube of 100^3",               true,  false, 1e6, 1,   0.01,  6e-4, 1,   true},
  {"a cube of 30^3",                true,  false, 3e4, 1,   0.03,  6e-3, 1,   false},
  {"a square of 300^2",             true,  false, 9e4, 1,   0.003, 4e-5, 1,   true},
  {"a small, floating network",     true,  false, 1e3, 1,   0,     0,    1,   false},
  {"a large mesh, a short step",    true,  false, 1e6, 1,   0.03,  0.03, 1,   false},
  {"tetrahedra",                    true,  false, 5e4, 2.5, 0.01,  2e-4, 1.2, true},
  {"transport",                     false, false, 4e5, 1.1, 0.002, 1e-5, 1,   true},
  {"a solid without modes",         true,  false, 3e5, 5,   0.01,  2e-4, 2.7, true},
  {"a plate without modes",         true,  false, 3e5, 30,  0.01,  2e-4, 6,   false},
  {"a shell without modes",         true,  false, 3e5, 300, 0.5,   0.02, 12,  false},
  {"a shell with modes",            true,  true,  3e5, 300, 0.5,   0.02, 12,  true},
  {"quartic tetrahedra",            true,  false, 1e5, 13,  0.035, 0.01, 3.3, true},
  {"edge elements",                 true,  false, 3e5, 3,   0.95,  0.9,  2.3, false},
};
/* clang-format on */

static void CheckMesh(const Mesh *mesh)
{
  const MICSurvey survey = {.hasEntries    = PETSC_TRUE,
                            .hermitian     = (PetscBool)mesh->hermitian,
                            .hasModes      = (PetscBool)mesh->hasModes,
                            .lastZero      = -1,
                            .sign          = 1,
                            .rows          = mesh->rows,
                            .entries       = 15 * mesh->rows,
                            .radius        = mesh->radius,
                            .rowSum        = mesh->defect,
                            .defect        = mesh->defect,
                            .least         = mesh->least,
                            .breadth       = mesh->breadth,
                            .coupling      = 0.2,
                            .leastDiagonal = 1,
                            .mostDiagonal  = 1};
  const MICChoice choice = MICChoose(&survey, &(MICSpectrum){.steps = 10, .least = 0.02, .most = 2}, &MICDefaults);

  Case("%s", mesh->name);
  Expect((choice.candidate->options.type == GRIDS) == mesh->grids, "it chose %s, because %s",
         MICTypeGet(choice.candidate->options.type)->option, choice.candidate->reason);
}

static void CheckGiven(const char name[], MICOptions given, PCMonteCarloType type)
{
  const MICSurvey grid = {.hasEntries    = PETSC_TRUE,
                          .hermitian     = PETSC_TRUE,
                          .sign          = 1,
                          .lastZero      = -1,
                          .rows          = 1e6,
                          .entries       = 7e6,
                          .radius        = 1,
                          .rowSum        = 0.01,
                          .defect        = 0.01,
                          .least         = 6e-4,
                          .breadth       = 1,
                          .coupling      = 0.17,
                          .leastDiagonal = 6,
                          .mostDiagonal  = 6};

  Case("%s, given without a type", name);
  const PCMonteCarloType chosen = MICChoose(&grid, &(MICSpectrum){0}, &given).candidate->options.type;
  Expect(chosen == type, "it chose %s", MICTypeGet(chosen)->option);
}

/* The names of the candidates in their order, with a question mark where the list waits for an estimate */
static void CheckList(const char name[], MICSurvey survey, MICSpectrum spectrum, MICOptions given, const char wanted[])
{
  const MICChoice choice    = MICChoose(&survey, &spectrum, &given);
  char            list[128] = "";

  Case("the candidates for %s", name);
  for (const MICCandidate *c = choice.candidate; c < choice.candidate + choice.count; c++) {
    const size_t used = strlen(list);

    (void)snprintf(list + used, sizeof list - used, "%s ",
                   c->jacobi                                      ? "jacobi"
                   : c->options.base == PC_MONTECARLO_BASE_FACTOR ? "factor"
                                                                  : MICTypeGet(c->options.type)->option);
    Expect(c->reason[0] || given.type != PC_MONTECARLO_AUTO, "one has no reason");
  }
  Expect(!strncmp(list, wanted, strlen(list)) && !strcmp(wanted + strlen(list), choice.question.steps ? "?" : "."),
         "they are %s", list);
}

static void CheckLists(void)
{
  const Row         stubborn = {"", {false, 1e6, 9, 3, 0.001, 0.7}, {0.01, 2, 0.5}, PRUNED, GMRES, 20};
  const MICSpectrum none = {0}, roots = Answer(&stubborn, MICAskForRoots(20, &MICDefaults));
  MICSurvey         survey = SurveyOf(&stubborn);
  MICOptions        named  = MICDefaults;

  survey.defect = 1e-3;
  survey.least  = 1e-4;
  named.type    = GRIDS;
  CheckList("transport, before any estimate", survey, none, MICDefaults, "multilevel ?");
  CheckList("transport", survey, roots, MICDefaults, "multilevel pruned uniform jacobi .");
  CheckList("a type that is named", survey, none, named, "multilevel .");
  Expect(strstr(MICChoose(&survey, &none, &MICDefaults).candidate->reason, "about 1300 iterations"), "no prediction");

  survey.mirrors = (MICMirrors){.oneWay = 0.5, .opposed = 0.4};
  CheckList("pure transport", survey, none, MICDefaults, "factor multilevel ?");
  named.type = PC_MONTECARLO_AUTO;
  named.base = PC_MONTECARLO_BASE_DIAGONAL;
  CheckList("the same on a base that is given", survey, none, named, "multilevel uniform jacobi .");
  survey.mirrors.oneWay = 0;
  survey.defect         = 1;
  survey.breadth        = 20;
  CheckList("fields that outweigh their diagonals", survey, roots, MICDefaults,
            "saddle factor pruned uniform jacobi .");
  survey.lastZero = 7;
  CheckList("a saddle point", survey, none, MICDefaults, "saddle jacobi .");
}

PetscErrorCode TestChoice(void)
{
  MICOptions weights = MICDefaults, levels = MICDefaults, fill = MICDefaults, grids = MICDefaults;

  for (int k = 0; k < COUNT(table); k++) Check(&table[k]);
  for (int k = 0; k < COUNT(meshes); k++) CheckMesh(&meshes[k]);
  CheckLists();
  grids.grids     = 1;
  weights.weights = PC_MONTECARLO_WEIGHTS_SMOOTHER;
  levels.degree   = 4;
  fill.fill       = 9;
  CheckGiven("nothing", MICDefaults, GRIDS);
  CheckGiven("one grid", grids, UNIFORM);
  CheckGiven("weights", weights, UNIFORM);
  CheckGiven("levels", levels, UNIFORM);
  CheckGiven("fill", fill, PRUNED);
  return PETSC_SUCCESS;
}
