/* micauto's last resort: its count of the fill, its packages, its room in memory, and systems without a solution */
#define _POSIX_C_SOURCE 200809L
#include <sys/resource.h>
#include <sys/stat.h>
#include "../src/dist/room.h"
#include "../src/kernels/order/fill.h"
#include "systems.h"

/* Against the elimination itself, on a dense pattern */
static void CheckCount(uint64_t seed)
{
  enum { MOST = 40 };
  uint64_t       state = seed;
  const PetscInt n = 1 + (PetscInt)Draw(&state, MOST), sparsity = 2 + (PetscInt)Draw(&state, MOST);
  PetscInt       start[MOST + 1] = {0}, col[MOST * MOST], old[MOST] = {0}, place[MOST] = {0};
  bool           filled[MOST][MOST] = {{0}};
  MICFill        got, wanted = {0};

  Case("the fill of random pattern %d is counted exactly", (int)seed);
  for (PetscInt i = 0; i < n; i++) {
    const uint64_t other = Draw(&state, (uint64_t)i + 1);

    old[i]     = old[other];
    old[other] = i;
  }
  for (PetscInt i = 0; i < n; i++) place[old[i]] = i;
  for (PetscInt i = 0; i < n; i++) {
    start[i + 1] = start[i];
    for (PetscInt j = 0; j < n; j++) {
      if (Draw(&state, (uint64_t)sparsity)) continue;
      col[start[i + 1]++]        = j;
      filled[place[i]][place[j]] = filled[place[j]][place[i]] = true;
    }
  }
  for (PetscInt k = 0; k < n; k++) {
    double count = 1;

    for (PetscInt i = k + 1; i < n; i++) {
      count += filled[i][k];
      for (PetscInt j = k + 1; j < n; j++) filled[i][j] |= filled[i][k] && filled[j][k];
    }
    wanted = (MICFill){wanted.entries + count, wanted.flops + count * count};
  }
  const MICSparse A = {n, n, start, col, NULL};

  Expect(MICFillCount(&A, false, old, &got) && got.entries == wanted.entries && got.flops == wanted.flops,
         "%g entries and %g flops for %g and %g", got.entries, got.flops, wanted.entries, wanted.flops);
  Expect(MICFillForecast(&A, &got) && got.flops <= (double)(n * n * n), "the forecast has %g flops", got.flops);
}

static void WriteFile(const char root[], const char name[], const char text[])
{
  char path[256];

  (void)snprintf(path, sizeof path, "%s/%s", root, name);
  for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = 0;
    (void)mkdir(path, 0700);
    *slash = '/';
  }
  FILE *file = fopen(path, "w");

  if (Expect(file, "%s cannot be written", path))
    Expect(fputs(text, file) >= 0 && !fclose(file), "%s is not whole", path);
}

static void CheckGroups(void)
{
  char root[] = "groupsXXXXXX";

  Case("the room is half of the tightest control group's limit, or most of what is free in it");
  if (!Expect(mkdtemp(root), "no folder can be made")) return;
  WriteFile(root, "proc/self/cgroup", "0::/job/step\n");
  WriteFile(root, "sys/fs/cgroup/job/step/memory.max", "max\n");
  Expect(MICNodeRoom(root) > 1e8, "no limit leaves %g", MICNodeRoom(root));
  WriteFile(root, "sys/fs/cgroup/job/memory.max", "8000000\n");
  WriteFile(root, "sys/fs/cgroup/job/memory.stat", "file 6000000\nanon 1000000\nanon_thp 0\n");
  Expect(MICNodeRoom(root) == 4e6, "version 2 leaves %g", MICNodeRoom(root));
  WriteFile(root, "proc/self/cgroup", "5:cpu:/memory\n4:memory:/not/mounted/here\n");
  WriteFile(root, "sys/fs/cgroup/memory/memory.limit_in_bytes", "6000000\n");
  WriteFile(root, "sys/fs/cgroup/memory/memory.stat", "rss 1\ntotal_rss 5000000\n");
  Expect(fabs(MICNodeRoom(root) - 9e5) < 1, "version 1 leaves %g", MICNodeRoom(root));
  Expect(!PetscRMTree(root), "the folder stays");
}

/* With new values on the same pattern, and transposed */
static PetscErrorCode CheckPackage(const char package[], System system)
{
  char               options[96], words[32];
  KSPConvergedReason reason;
  PetscReal          residual;
  KSP                ksp;
  Mat                A;
  Vec                x, b;

  PetscFunctionBeginUser;
  Case("%s solves %s", package, systemNames[system]);
  PetscCall(CreateSystem(system, system == SHUFFLED ? 12 : 40, &A));
  if (system == PLATE) PetscCall(MatScale(A, -1));
  PetscCall(PetscSNPrintf(options, sizeof options, "-ksp_micauto_factor %s", package));
  PetscCall(PetscSNPrintf(words, sizeof words, "(%s", package));
  PetscCall(CreateAutomatic(A, A, options, &ksp));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  for (uint64_t k = 10; k < 16; k++) PetscCall(ExpectAnswer(ksp, k, 1.1e-8, NULL)); /* which repay any package */
  PetscCall(ExpectInView((PetscObject)ksp, words));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillUniform(x, 5));
  PetscCall(VecShift(x, 0.5));
  PetscCall(MatDiagonalScale(A, x, x));
  PetscCall(ExpectAnswer(ksp, 2, 1.1e-8, NULL));
  PetscCall(MatMultTranspose(A, x, b));
  PetscCall(KSPSolveTranspose(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(RelativeResidual(A, true, b, x, &residual));
  Expect(reason > 0 && residual < 1.1e-8, "transposed, %s at %g", KSPConvergedReasons[reason], (double)residual);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The least residual is b's part along the left null vector, and no iterate that is returned may be worse than zero */
static PetscErrorCode CheckInconsistent(System system, PetscInt edge, const char options[], PetscInt most,
                                        KSPConvergedReason wanted)
{
  KSPConvergedReason reason;
  PetscInt           iterations;
  PetscReal          residual;
  KSP                ksp;
  Mat                A;
  Vec                x, b;

  PetscFunctionBeginUser;
  Case("%s of edge %d without a solution, with '%s'", systemNames[system], (int)edge, options);
  PetscCall(CreateSystem(system, edge, &A));
  PetscCall(CreateAutomatic(A, A, options, &ksp));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillUniform(x, 1));
  PetscCall(MatMult(A, x, b));
  PetscCall(VecShift(b, 0.01));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(RelativeResidual(A, false, b, x, &residual));
  Expect(reason == wanted && iterations <= most && residual < 0.1, "%s after %d iterations, at %g",
         KSPConvergedReasons[reason], (int)iterations, (double)residual);
  PetscCall(ExpectInView((PetscObject)ksp,
                         wanted == KSP_DIVERGED_DTOL ? "because its residual grew" : "because the matrix is singular"));
  PetscCall(ExpectAnswer(ksp, 2, 1.1e-8, NULL));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* G G^T, where G lacks a column. Rounding leaves its factor a tiny pivot of any size. */
static PetscErrorCode CheckLowRank(uint64_t seed, const char options[])
{
  const PetscInt     n = 3 + (PetscInt)(seed % 8);
  KSPConvergedReason reason;
  PetscReal          residual;
  KSP                ksp;
  Mat                A;
  Vec                x, b;

  PetscFunctionBeginUser;
  Case("random matrix %d of low rank, with '%s'", (int)seed, options);
  PetscCall(NetworkBegin(WORLD, n, 1));
  for (uint64_t k = 16 * seed + 1; k < 16 * seed + (uint64_t)n; k++)
    for (PetscInt i = 0; i < n * n; i++)
      NetworkAdd(i / n, i % n, (Noise(16 * k + (uint64_t)(i / n)) - 0.5) * (Noise(16 * k + (uint64_t)(i % n)) - 0.5));
  PetscCall(NetworkEnd(&A));
  PetscCall(CreateAutomatic(A, A, options, &ksp));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillUniform(b, seed));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(RelativeResidual(A, false, b, x, &residual));
  Expect(reason < 0 ? residual < 3 : residual < 0.03, "%s at %g", KSPConvergedReasons[reason], (double)residual);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its condition is 1e13, so rounding leaves a residual far above the tolerance, but it is not singular */
static PetscErrorCode CheckNearlySingular(const char options[])
{
  Judgement j;
  KSP       ksp;
  Mat       A;
  Vec       b;

  PetscFunctionBeginUser;
  Case("a mesh that all but floats, with '%s'", options);
  PetscCall(CreateSystem(ADRIFT, 20, &A));
  PetscCall(MatShift(A, 2e-12));
  PetscCall(MatCreateVecs(A, NULL, &b));
  PetscCall(FillUniform(b, 1));
  PetscCall(CreateAutomatic(A, A, options, &ksp));
  PetscCall(SolveAndJudge(ksp, b, NULL, &j));
  Expect(j.reason > 0 && j.residual < 0.01, "%s at %g", KSPConvergedReasons[j.reason], (double)j.residual);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckNaN(System system, PetscInt column, const char options[])
{
  KSPConvergedReason reason;
  PetscInt           iterations;
  PetscReal          size;
  KSP                ksp;
  Mat                A;
  Vec                x, b;

  PetscFunctionBeginUser;
  Case("a NaN in %s at column %d of %s, with '%s'", column < 0 ? "b" : "A", (int)column, systemNames[system], options);
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCall(CreateSystem(system, 12, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillUniform(b, 1));
  PetscCall(column < 0 ? VecSetValue(b, 0, NAN, INSERT_VALUES) : MatSetValue(A, 0, column, NAN, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(b));
  PetscCall(VecAssemblyEnd(b));
  PetscCall(Assemble(A));
  PetscCall(CreateAutomatic(A, A, options, &ksp));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(VecNorm(x, NORM_2, &size));
  Expect(reason == KSP_DIVERGED_NANORINF && iterations <= 1 && size == 0, "%s after %d iterations, with x of %g",
         KSPConvergedReasons[reason], (int)iterations, (double)size);
  PetscCall(ExpectInView((PetscObject)ksp, "holds a NaN or an Inf"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(PetscFPTrapPop());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double MappedBytes(void)
{
  FILE  *file = fopen("/proc/self/status", "r");
  char   line[256];
  double bytes = 0;

  while (file && fgets(line, sizeof line, file))
    if (!strncmp(line, "VmSize:", 7)) bytes = 1024 * strtod(line + 7, NULL);
  if (file) (void)fclose(file);
  return bytes;
}

/* Waves on a cube, whose factor would take 200 MB or more */
static PetscErrorCode CheckCap(double spare)
{
  struct rlimit before, capped;
  Judgement     j;
  KSP           ksp;
  Mat           A;

  PetscFunctionBeginUser;
  Case("with %g bytes to spare it iterates, and says why it does not factor", spare);
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  Skip("a limit on memory, which a sanitizer's own exceeds");
  PetscFunctionReturn(PETSC_SUCCESS);
#endif
  PetscCall(GenerateMatrix("poisson7", 40, &A));
  PetscCall(MatShift(A, -1.5));
  PetscCall(CreateAutomatic(A, A, "-ksp_max_it 1000 -ksp_gmres_restart 5", &ksp));
  Expect(!getrlimit(RLIMIT_AS, &before), "the limit cannot be read");
  capped = (struct rlimit){(rlim_t)(MappedBytes() + spare), before.rlim_max};
  Expect(!setrlimit(RLIMIT_AS, &capped), "the limit cannot be set");
  PetscCall(SolveAndJudge(ksp, NULL, NULL, &j));
  Expect(!setrlimit(RLIMIT_AS, &before), "the limit cannot be lifted");
  Expect(j.reason < 0 && j.residual < 1, "%s at %g", KSPConvergedReasons[j.reason], (double)j.residual);
  PetscCall(ExpectInView((PetscObject)ksp, " room for "));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckForbidden(void)
{
  Judgement j;
  KSP       ksp;
  Mat       A;

  PetscFunctionBeginUser;
  Case("without a factorisation, stagnation is a divergence with its cause");
  PetscCall(CreateSystem(SHUFFLED, 24, &A));
  PetscCall(CreateAutomatic(A, A, "-ksp_micauto_factor none -ksp_gmres_restart 2", &ksp));
  PetscCall(SolveAndJudge(ksp, NULL, NULL, &j));
  Expect(j.reason == KSP_DIVERGED_BREAKDOWN && j.iterations < 500, "%s after %d", KSPConvergedReasons[j.reason],
         (int)j.iterations);
  PetscCall(ExpectInView((PetscObject)ksp, "diverged, because GMRES stagnated"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestExact(void)
{
  static const char *const modes[] = {"", "-ksp_norm_type preconditioned", "-ksp_micauto_accurate"};

  PetscFunctionBeginUser;
  for (uint64_t seed = 1; seed <= 200 && PetscGlobalSize == 1; seed++) CheckCount(seed);
  CheckGroups();
  for (System s = WAVE; s <= SHUFFLED; s++) {
    if (s != SHUFFLED) PetscCall(CheckPackage("petsc", s));
    if (PetscDefined(HAVE_MUMPS)) PetscCall(CheckPackage("mumps", s));
    if (PetscDefined(HAVE_SUITESPARSE)) PetscCall(CheckPackage("umfpack", s));
  }
  if (PetscDefined(HAVE_SUITESPARSE) && !PetscDefined(USE_COMPLEX)) PetscCall(CheckPackage("cholmod", PLATE));
  if (!PetscDefined(HAVE_SUITESPARSE)) Skip("CHOLMOD and UMFPACK, which this PETSc lacks");
  if (!PetscDefined(HAVE_MUMPS)) Skip("MUMPS, which this PETSc lacks");
  PetscCall(CheckInconsistent(ADRIFT, 12, "", 150, KSP_DIVERGED_BREAKDOWN));
  PetscCall(CheckInconsistent(ADRIFT, 100, "", 150, KSP_DIVERGED_BREAKDOWN));
  PetscCall(CheckInconsistent(ADRIFT, 100, "-ksp_micauto_factor none", 150, KSP_DIVERGED_BREAKDOWN));
  PetscCall(CheckInconsistent(ADRIFT, 30, "-ksp_micauto_accurate", 300, KSP_DIVERGED_BREAKDOWN));
  PetscCall(CheckInconsistent(ADRIFT, 30, "-pc_type jacobi", 600, KSP_DIVERGED_DTOL)); /* by the program's test */
  PetscCall(CheckInconsistent(ADRIFT_CARRIED, 30, "", 300, KSP_DIVERGED_BREAKDOWN));
  for (int k = 0; k < COUNT(modes); k++) {
    for (uint64_t seed = 1; seed <= 60; seed++) PetscCall(CheckLowRank(seed, modes[k]));
    PetscCall(CheckNearlySingular(modes[k]));
  }
  for (PetscInt column = -1; column <= 1; column++) {
    PetscCall(CheckNaN(MESH, column, ""));
    PetscCall(CheckNaN(CONVECTIVE, column, "-ksp_micauto_accurate"));
    PetscCall(CheckNaN(MESH, column, "-ksp_norm_type preconditioned -ksp_max_it 10"));
  }
  PetscCall(CheckForbidden());
  PetscCall(CheckCap(100e6)); /* which is too little even for OpenBLAS, if that is the BLAS */
  PetscCall(CheckCap(140e6));
  PetscFunctionReturn(PETSC_SUCCESS);
}
