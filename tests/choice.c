/* What auto chooses for each kind of survey, with no matrix */
#include "check.h"
#include "method/choice.h"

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
  PetscInt            levels;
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

static MCSurvey SurveyOf(const Row *row)
{
  return (MCSurvey){.hasEntries    = (PetscBool)(row->survey.length > 0),
                    .hermitian     = (PetscBool)row->survey.hermitian,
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

static MCSpectrum Answer(const Row *row, MCQuestion question)
{
  return (MCSpectrum){.asked    = question,
                      .steps    = question.steps,
                      .least    = row->answer.least,
                      .most     = row->answer.most,
                      .coupling = row->survey.coupling,
                      .residual = row->answer.residual};
}

/* The defaults, under a solver that stops on the true residual */
static MCOptions OnTheRight(void)
{
  MCOptions options = MCDefaults;

  options.needs = MC_NEEDS_NOTHING;
  return options;
}

static void Check(const Row *row)
{
  const MCSurvey  survey   = SurveyOf(row);
  const MCOptions given    = OnTheRight();
  MCSpectrum      spectrum = {0};
  MCChoice        choice   = MCChoose(&survey, &spectrum, &given);
  PetscReal       trial    = MC_UNTRIED;
  MCWeightsChoice weights;

  Case("%s", row->name);
  if (choice.question.steps) {
    spectrum = Answer(row, choice.question);
    choice   = MCChoose(&survey, &spectrum, &given);
  }
  do {
    weights = MCChooseWeights(&survey, &spectrum, &given, &choice.options, trial);
    if (weights.question.steps) spectrum = Answer(row, weights.question);
    if (weights.onTrial) trial = row->answer.residual;
  } while (weights.question.steps || weights.onTrial);
  Expect(choice.options.type == row->type && weights.weighting.weights == row->weights &&
             weights.weighting.levels == row->levels,
         "it chose %s with %d levels and %s weights, because %s", PCMonteCarloTypes[choice.options.type],
         (int)weights.weighting.levels, PCMonteCarloWeightings[weights.weighting.weights], choice.reason);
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
  {"edge elements",                 true,  false, 3e5, 3,   0.95,  0.9,  2.3, false},
};
/* clang-format on */

static void CheckMesh(const Mesh *mesh)
{
  const MCSurvey survey = {.hasEntries    = PETSC_TRUE,
                           .hermitian     = (PetscBool)mesh->hermitian,
                           .hasModes      = (PetscBool)mesh->hasModes,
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
  const MCChoice choice = MCChoose(&survey, &(MCSpectrum){.steps = 10, .least = 0.02, .most = 2}, &MCDefaults);

  Case("%s", mesh->name);
  Expect((choice.options.type == GRIDS) == mesh->grids, "it chose %s, because %s",
         PCMonteCarloTypes[choice.options.type], choice.reason);
}

static void CheckGiven(const char name[], MCOptions given, PCMonteCarloType type)
{
  const MCSurvey grid = {PETSC_TRUE,       PETSC_TRUE,       1,
                         .rows = 1e6,      .entries = 7e6,   .radius = 1,
                         .rowSum = 0.01,   .defect = 0.01,   .least = 6e-4,
                         .breadth = 1,     .coupling = 0.17, .leastDiagonal = 6,
                         .mostDiagonal = 6};

  Case("%s, given without a type", name);
  const PCMonteCarloType chosen = MCChoose(&grid, &(MCSpectrum){0}, &given).options.type;
  Expect(chosen == type, "it chose %s", PCMonteCarloTypes[chosen]);
}

PetscErrorCode TestChoice(void)
{
  MCOptions weights = MCDefaults, levels = MCDefaults, fill = MCDefaults, grids = MCDefaults;

  for (int k = 0; k < COUNT(table); k++) Check(&table[k]);
  for (int k = 0; k < COUNT(meshes); k++) CheckMesh(&meshes[k]);
  grids.grids     = 1;
  weights.weights = PC_MONTECARLO_WEIGHTS_SMOOTHER;
  levels.levels   = 4;
  fill.fill       = 9;
  CheckGiven("nothing", MCDefaults, GRIDS);
  CheckGiven("one grid", grids, UNIFORM);
  CheckGiven("weights", weights, UNIFORM);
  CheckGiven("levels", levels, UNIFORM);
  CheckGiven("fill", fill, PRUNED);
  return PETSC_SUCCESS;
}
