/* Runs the suite that -suite names, and is silent but for its last line when all holds */
#define _POSIX_C_SOURCE 200809L
#include "check.h"
#include "dist/offload/placement.h"
#include "kernels/base/team.h"
#include "method/multigrid/aggregates.h"

static char caseName[512], caught[2048];
static int  cases, failures;

void Case(const char format[], ...)
{
  va_list arguments;

  va_start(arguments, format);
  (void)vsnprintf(caseName, sizeof caseName, format, arguments);
  va_end(arguments);
  cases++;
  if (getenv("CHECK_VERBOSE") && !PetscGlobalRank) (void)fprintf(stderr, "%s\n", caseName);
}

bool Expect(bool holds, const char format[], ...)
{
  va_list arguments;

  if (holds) return true;
  va_start(arguments, format);
  printf("[%d] FAILED %s: ", PetscGlobalRank, caseName);
  vprintf(format, arguments);
  printf("\n");
  (void)fflush(stdout);
  va_end(arguments);
  failures++;
  return false;
}

void Skip(const char what[])
{
  if (!PetscGlobalRank) printf("SKIPPED: %s\n", what);
}

int Failures(void)
{
  int all;

  MPI_Allreduce(&failures, &all, 1, MPI_INT, MPI_SUM, WORLD);
  return all;
}

static PetscErrorCode Catch(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line, PETSC_UNUSED const char *function,
                            PETSC_UNUSED const char *file, PetscErrorCode code, PetscErrorType type,
                            const char *message, PETSC_UNUSED void *context)
{
  if (type == PETSC_ERROR_INITIAL) (void)snprintf(caught, sizeof caught, "%s", message);
  return code;
}

void BeginCatch(void)
{
  caught[0] = 0;
  (void)PetscPushErrorHandler(Catch, NULL);
}

void EndCatch(PetscErrorCode code, const char words[])
{
  (void)PetscPopErrorHandler();
  Expect(code && strstr(caught, words), "wanted an error with '%s', got '%s'", words, caught);
}

PetscErrorCode UseOptions(const char format[], ...)
{
  static char options[2048];
  va_list     arguments;
  char       *rest;

  PetscFunctionBeginUser;
  for (char *word = strtok_r(options, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
    if (word[0] == '-' && word[1] >= 'a') PetscCall(PetscOptionsClearValue(NULL, word));
  va_start(arguments, format);
  (void)vsnprintf(options, sizeof options, format, arguments);
  va_end(arguments);
  const char *common = getenv("CHECK_OPTIONS"); /* which hold unless a case says otherwise */

  if (common) PetscCall(PetscOptionsInsertString(NULL, common));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectClose(Vec got, Vec wanted, PetscReal tolerance, const char what[])
{
  Vec       gap;
  PetscReal size, error;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(got, &gap));
  PetscCall(VecWAXPY(gap, -1, wanted, got));
  PetscCall(VecNorm(gap, NORM_1, &error));
  PetscCall(VecNorm(wanted, NORM_1, &size));
  Expect(error <= tolerance * size, "%s is off by %g of %g", what, (double)error, (double)size);
  PetscCall(VecDestroy(&gap));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectSameBits(Vec got, Vec wanted, const char what[])
{
  const PetscScalar *a, *b;
  PetscInt           n;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(got, &n));
  PetscCall(VecGetArrayRead(got, &a));
  PetscCall(VecGetArrayRead(wanted, &b));
  Expect(!n || !memcmp(a, b, (size_t)n * sizeof *a), "%s has other bits", what);
  PetscCall(VecRestoreArrayRead(got, &a));
  PetscCall(VecRestoreArrayRead(wanted, &b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectSameProducts(Mat got, Mat wanted)
{
  Vec v[2], y[2];

  PetscFunctionBeginUser;
  for (int transpose = 0; transpose < 2; transpose++) {
    PetscCall(MatCreateVecs(wanted, &v[0], &v[1]));
    PetscCall(FillUniform(v[transpose], 7));
    for (int k = 0; k < 2; k++) {
      PetscCall(VecDuplicate(v[!transpose], &y[k]));
      PetscCall((transpose ? MatMultTranspose : MatMult)(k ? wanted : got, v[transpose], y[k]));
    }
    PetscCall(ExpectClose(y[0], y[1], ROUNDING, transpose ? "the transposed product" : "the product"));
    for (int k = 0; k < 2; k++) {
      PetscCall(VecDestroy(&v[k]));
      PetscCall(VecDestroy(&y[k]));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ViewAsText(PetscObject object, char **text)
{
  size_t      size;
  FILE       *file = open_memstream(text, &size);
  PetscViewer viewer;

  PetscFunctionBeginUser;
  PetscCall(PetscViewerASCIIOpenWithFILE(WORLD, file, &viewer));
  PetscCall(PetscViewerPushFormat(viewer, PETSC_VIEWER_ASCII_INFO));
  PetscCall(PetscObjectView(object, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  (void)fclose(file);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectInView(PetscObject object, const char words[])
{
  char *text;

  PetscFunctionBeginUser;
  PetscCall(ViewAsText(object, &text));
  Expect(PetscGlobalRank || strstr(text, words), "the view lacks '%s':\n%s", words, text);
  free(text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Assemble(Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A parallel matrix has AIJ's name, but only ours answers our getters */
static long   teamsBefore;
static double usualCycles;

void BeginTeams(void)
{
  MICTeamsResume();
  teamsBefore        = MICTeamsSoFar();
  usualCycles        = MICCyclesPerThread;
  MICCyclesPerThread = 100;
}

void EndTeams(bool expected, const char what[])
{
  long teams = MICTeamsSoFar() - teamsBefore;

  MPI_Allreduce(MPI_IN_PLACE, &teams, 1, MPI_LONG, MPI_MAX, WORLD);
  MICCyclesPerThread = usualCycles;
  Expect(teams > 0 || !expected, "one thread did all of %s", what);
}

bool IsOurs(Mat A)
{
  MatMICCSRISA isa;

  (void)PetscPushErrorHandler(PetscReturnErrorHandler, NULL);
  const bool ours = !MatMICCSRGetISA(A, &isa);
  (void)PetscPopErrorHandler();
  return ours;
}

bool HasISA(MatMICCSRISA isa)
{
#if defined(__x86_64__) && defined(PETSC_USE_REAL_DOUBLE) && !defined(PETSC_USE_COMPLEX)
  if (isa == MAT_MICCSR_ISA_AVX512) return __builtin_cpu_supports("avx512f");
  if (isa == MAT_MICCSR_ISA_AVX2) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
  return isa == MAT_MICCSR_ISA_AUTO || isa == MAT_MICCSR_ISA_PORTABLE;
}

uint64_t Draw(uint64_t *state, uint64_t bound)
{
  uint64_t z = *state = *state * 6364136223846793005u + 1442695040888963407u;

  z = (z ^ z >> 32) * 0xd6e8feb86659fd93u;
  return (z >> 20) % bound;
}

/* In [-1, 1), and complex where PETSc is */
PetscScalar DrawScalar(uint64_t *state)
{
  PetscReal   part[2];
  PetscScalar value;

  for (int k = 0; k < 2; k++) part[k] = (PetscReal)((double)Draw(state, (uint64_t)1 << 40) * 0x1p-39 - 1);
  memcpy(&value, part, sizeof value);
  return value;
}

/* For the test of the leak check itself */
static PetscErrorCode Leak(void)
{
  Mat aij, A;

  PetscFunctionBeginUser;
  Case("a packed matrix that is never destroyed");
  PetscCall(CreateSquare(GeneralStencil, 500, &aij));
  PetscCall(CreateOurs(aij, &A));
  PetscCall(ExpectSameProducts(A, aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const struct {
    const char *name;
    PetscErrorCode (*run)(void);
  } suites[]         = {{"product", TestProduct},
                        {"twins", TestTwins},
                        {"creation", TestCreation},
                        {"consumers", TestConsumers},
                        {"sparse_products", TestSparseProducts},
                        {"relaxation", TestRelaxation},
                        {"upkeep", TestUpkeep},
                        {"method", TestMethod},
                        {"promises", TestPromises},
                        {"handed", TestHanded},
                        {"interface", TestInterface},
                        {"choice", TestChoice},
                        {"parts", TestParts},
                        {"multilevel", TestMultilevel},
                        {"answers", TestAnswers},
                        {"factors", TestFactors},
                        {"krylov", TestKrylov},
                        {"fused", TestFused},
                        {"order", TestOrder},
                        {"dropin", TestDropIn},
                        {"causes", TestCauses},
                        {"contracts", TestContracts},
                        {"extension", TestExtension},
                        {"saddle", TestSaddle},
                        {"incomplete", TestIncomplete},
                        {"automatic", TestAutomatic},
                        {"exact", TestExact},
                        {"sequences", TestSequences},
                        {"standins", TestStandIns},
                        {"handback", TestHandBack},
                        {"ranks", TestRanks},
                        {"device_kernels", TestDeviceKernels},
                        {"device_solves", TestDeviceSolves},
                        {"leak", Leak}};
  char      name[64] = "";
  PetscBool offloads;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscMICInitializePackage());
  PetscCall(PetscOptionsGetString(NULL, NULL, "-suite", name, sizeof name, NULL));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-mat_miccsr_device", &offloads));
  if (offloads) MICEntriesPerLaunch = 10;
  MICLeastShare = 500;
  for (int s = 0; s < COUNT(suites); s++)
    if (!strcmp(name, suites[s].name) && suites[s].run()) {
      Expect(false, "an error ended the suite");
      MPI_Abort(WORLD, EXIT_FAILURE);
    }
  const int failed = Failures();
  PetscCall(PetscPrintf(WORLD, "%d cases, %d failures\n", cases, failed));
  PetscCall(UseOptions("%s", ""));
  PetscCall(PetscFinalize());
  return failed || !cases;
}
