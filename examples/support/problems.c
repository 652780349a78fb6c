/* The matrix that a driver works on: from a file, or generated, and the same on any number of ranks */
#include "support.h"

typedef enum { DIFFUSION7, CONVECTION7, POISSON7, HPCG27, STOKES } Problem;
static const char *const problems[] = {"diffusion7", "convection7", "poisson7", "hpcg27", "stokes"};

#define LONGEST_EDGE   430 /* 27 entries a row still fit 32 bits */
#define LONGEST_STOKES 390 /* and 36 a cell */

/* A number in [0, 1) that depends on the key alone */
static PetscReal Uniform(uint64_t key)
{
  for (int round = 0; round < 3; round++) key = (key ^ key >> 31) * 0xd6e8feb86659fd93u + 1;
  return (PetscReal)((double)(key >> 11) * 0x1p-53);
}

PetscErrorCode FillUniform(Vec v, uint64_t seed)
{
  PetscInt     begin, end;
  PetscScalar *x;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(v, &begin, &end));
  PetscCall(VecGetArrayWrite(v, &x));
  for (PetscInt i = begin; i < end; i++) x[i - begin] = Uniform((seed << 40) + (uint64_t)i);
  PetscCall(VecRestoreArrayWrite(v, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The coefficient on the face between two points, which spans a factor of 30 where it varies */
static PetscReal Coefficient(Problem problem, PetscInt i, PetscInt j)
{
  return problem >= POISSON7
             ? 1
             : PetscExpReal(3.4 * Uniform(((uint64_t)(i + j) << 24) + (uint64_t)PetscAbsInt(i - j)) - 1.7);
}

/* Row i on a cube with zero boundary values. Returns its length. */
static PetscInt Stencil(Problem problem, PetscInt n, PetscInt i, PetscInt col[27], PetscScalar val[27])
{
  PetscInt  length = 0, centre = 0;
  PetscReal diagonal = 0;

  for (int k = 0; k < 27; k++) {
    const int      dx = k % 3 - 1, dy = k / 3 % 3 - 1, dz = k / 9 - 1;
    const PetscInt x = i % n + dx, y = i / n % n + dy, z = i / n / n + dz, j = x + n * (y + n * z);

    if (problem != HPCG27 && abs(dx) + abs(dy) + abs(dz) > 1) continue;
    PetscReal weight = k == 13 ? 0 : Coefficient(problem, i, j);
    if (problem == CONVECTION7 && k < 13) weight += Uniform((uint64_t)i) / (1 - dy - 2 * dz); /* upwind */
    diagonal += weight;
    if (k == 13) centre = length;
    if (PetscMin(x, PetscMin(y, z)) < 0 || PetscMax(x, PetscMax(y, z)) >= n) continue;
    col[length]   = j;
    val[length++] = -weight;
  }
  val[centre] = diagonal;
  return length;
}

/* Each cell of a staggered cube has the velocities on its three upper faces, and then its pressure. The lower faces
   are walls, and the upper ones are open. */
static PetscInt StokesRow(PetscInt n, PetscInt i, PetscInt col[27], PetscScalar val[27])
{
  const PetscInt cell = i / 4, field = i % 4, stride[] = {1, n, n * n};
  PetscInt       length = 0;

  if (field < 3) {
    length = Stencil(POISSON7, n, cell, col, val);
    for (PetscInt k = 0; k < length; k++) col[k] = 4 * col[k] + field;
  }
  for (PetscInt axis = 0; axis < 3; axis++) {
    const PetscInt place = cell / stride[axis] % n;

    if (field < 3 && field != axis) continue;
    col[length]   = 4 * cell + (field < 3 ? 3 : axis);
    val[length++] = -1;
    if (place == (field < 3 ? n - 1 : 0)) continue;
    col[length]   = field < 3 ? 4 * (cell + stride[axis]) + 3 : 4 * (cell - stride[axis]) + axis;
    val[length++] = 1;
  }
  return length;
}

PetscErrorCode GenerateMatrix(const char name[], PetscInt edge, Mat *A)
{
  PetscInt  problem, begin, end;
  PetscBool found;

  PetscFunctionBeginUser;
  PetscCall(PetscEListFind(PETSC_STATIC_ARRAY_LENGTH(problems), problems, name, &problem, &found));
  if (!found) Refuse("-problem %s is unknown. Choose diffusion7, convection7, poisson7, hpcg27 or stokes", name);
  if (edge < 1 || edge > LONGEST_EDGE) Refuse("-n must be between 1 and %d, not %" PetscInt_FMT, LONGEST_EDGE, edge);
  if (problem == STOKES && edge > LONGEST_STOKES)
    Refuse("-n must be at most %d for stokes, not %" PetscInt_FMT, LONGEST_STOKES, edge);
  const PetscInt rows = edge * edge * edge * (problem == STOKES ? 4 : 1);
  const PetscInt most = PetscMin(rows, problem == HPCG27 ? 27 : problem == STOKES ? 9 : 7);

  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, rows, rows, most, NULL, most, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &begin, &end));
  for (PetscInt i = begin; i < end; i++) {
    PetscInt       col[27];
    PetscScalar    val[27];
    const PetscInt length =
        problem == STOKES ? StokesRow(edge, i, col, val) : Stencil((Problem)problem, edge, i, col, val);

    PetscCall(MatSetValues(*A, 1, &i, length, col, val, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An argument that follows no option, or follows one that takes no value, names the matrix */
static PetscErrorCode TakeBareFile(void)
{
  static const char flags[] = "-compare,-balance,-triangular";
  int               argc;
  char            **argv;
  PetscBool         given, isFlag, isValue;

  PetscFunctionBeginUser;
  PetscCall(PetscGetArgs(&argc, &argv));
  for (int k = 1; k < argc; k++) {
    PetscCall(PetscStrInList(argv[k - 1], flags, ',', &isFlag));
    PetscCall(PetscStrInList(argv[k], "0,1,true,false,yes,no,on,off", ',', &isValue));
    PetscCall(PetscOptionsValidKey(argv[k - 1], &given));
    if (argv[k][0] == '-' || (k > 1 && given && (!isFlag || isValue))) continue;
    PetscCall(PetscOptionsHasName(NULL, NULL, "-f", &given));
    if (given) Refuse("%s: the matrix is named already", argv[k]);
    PetscCall(PetscOptionsSetValue(NULL, "-f", argv[k]));
    if (isFlag) PetscCall(PetscOptionsSetValue(NULL, argv[k - 1], NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatrixFromOptions(PetscInt edge, Mat *A)
{
  char      path[PETSC_MAX_PATH_LEN] = "", problem[64] = "diffusion7";
  PetscBool fromFile, balance                          = PETSC_FALSE;
  Mat       balanced;

  PetscFunctionBeginUser;
  PetscCall(RefuseErrors(PETSC_TRUE));
  PetscCall(TakeBareFile());
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "The matrix", NULL);
  PetscCall(PetscOptionsString("-f", "Matrix Market or PETSc binary file", NULL, path, path, sizeof path, &fromFile));
  PetscCall(PetscOptionsString("-problem", "Without a file: diffusion7, convection7, poisson7, hpcg27 or stokes", NULL,
                               problem, problem, sizeof problem, NULL));
  PetscCall(PetscOptionsInt("-n", "Without a file: points along each edge of the cube", NULL, edge, &edge, NULL));
  PetscCall(PetscOptionsBool("-balance", "Share the rows among the ranks by nonzeros", NULL, balance, &balance, NULL));
  PetscOptionsEnd();
  PetscCall(RefuseErrors(PETSC_FALSE));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-f", &fromFile));
  if (fromFile && !path[0]) Refuse("-f needs the name of a file");
  PetscCall(fromFile ? ReadMatrix(path, A) : GenerateMatrix(problem, edge, A));
  if (!balance) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMICCSRCreateBalanced(*A, &balanced));
  PetscCall(MatDestroy(A));
  *A = balanced;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SplitByNodes(PetscInt size, Mat *A)
{
  PetscInt begin, end;
  IS       rows;
  Mat      blocked;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(*A, &begin, &end));
  PetscCall(ISCreateStride(PETSC_COMM_WORLD, (end / size - begin / size) * size, begin / size * size, 1, &rows));
  PetscCall(ISSetBlockSize(rows, size));
  PetscCall(MatCreateSubMatrix(*A, rows, rows, MAT_INITIAL_MATRIX, &blocked));
  PetscCall(MatSetBlockSize(blocked, size));
  PetscCall(ISDestroy(&rows));
  PetscCall(MatDestroy(A));
  *A = blocked;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AttachCoordinates(Mat *A)
{
  char         path[PETSC_MAX_PATH_LEN];
  PetscInt     rows, dimension = 3;
  PetscReal    size;
  PetscBool    given;
  Vec          coordinates;
  MatNullSpace modes;

  PetscFunctionBeginUser;
  PetscCall(GetFileOption("-coordinates", path));
  PetscCall(RefuseErrors(PETSC_TRUE));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-dimension", &dimension, &given));
  PetscCall(RefuseErrors(PETSC_FALSE));
  if (given && !path[0]) Refuse("-dimension needs -coordinates");
  if (!path[0]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetSize(*A, &rows, NULL));
  if (dimension != 2 && dimension != 3) Refuse("-dimension must be 2 or 3, not %" PetscInt_FMT, dimension);
  if (rows % dimension)
    Refuse("-coordinates needs a row for each axis of each node, but %" PetscInt_FMT
           " rows are no multiple of -dimension %" PetscInt_FMT,
           rows, dimension);
  PetscCall(SplitByNodes(dimension, A));
  PetscCall(MatCreateVecs(*A, &coordinates, NULL));
  PetscCall(ReadVector(path, coordinates));
  PetscCall(VecNorm(coordinates, NORM_1, &size));
  if (!(size > 0 && size < PETSC_MAX_REAL)) Refuse("%s: the coordinates are all zero, or not all finite", path);
  PetscCall(MatNullSpaceCreateRigidBody(coordinates, &modes));
  PetscCall(MatSetNearNullSpace(*A, modes));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscCall(VecDestroy(&coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Converts to -mat_type, or else to ours */
PetscErrorCode TypeFromOptions(Mat *A)
{
  char         type[256] = MATMICCSR;
  MatNullSpace modes; /* which some conversions drop */

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_type", type, sizeof type, NULL));
  PetscCall(MatGetNearNullSpace(*A, &modes));
  PetscCall(PetscObjectReference((PetscObject)modes));
  PetscCall(RefuseErrors(PETSC_TRUE));
  PetscCall(MatConvert(*A, type, MAT_INPLACE_MATRIX, A));
  PetscCall(MatSetNearNullSpace(*A, modes));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscCall(MatSetFromOptions(*A));
  PetscCall(RefuseErrors(PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
