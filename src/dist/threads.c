#define _GNU_SOURCE
#include <omp.h>
#include <stdbool.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include "dist/threads.h"
#include <petscblaslapack.h>

/* Slurm lists the nodes' counts as in 2(x3),1 */
static long SlurmRanks(const char list[])
{
  const char *id   = getenv("SLURM_NODEID");
  long        node = id ? strtol(id, NULL, 10) : 0;

  for (char *rest;; list = rest + 1) {
    const long ranks = strtol(list, &rest, 10);

    node -= strncmp(rest, "(x", 2) ? 1 : strtol(rest + 2, &rest, 10);
    rest += *rest == ')';
    if (node < 0 || *rest != ',') return ranks;
  }
}

static const char *FirstSet(const char *const names[], size_t count)
{
  const char *value = NULL;

  for (size_t k = 0; k < count && !value; k++) value = getenv(names[k]);
  return value;
}

long MICLocalRanks(void)
{
  static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE",
                                      "PALS_LOCAL_SIZE"};
  const char *value = FirstSet(names, PETSC_STATIC_ARRAY_LENGTH(names)), *slurm = getenv("SLURM_STEP_TASKS_PER_NODE");

  if (value) return strtol(value, NULL, 10);
  return slurm ? SlurmRanks(slurm) : 0;
}

long MICLocalRank(void)
{
  static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK",
                                      "PALS_LOCAL_RANKID", "SLURM_LOCALID"};
  const char              *value   = FirstSet(names, PETSC_STATIC_ARRAY_LENGTH(names));

  return value ? labs(strtol(value, NULL, 10)) : PetscGlobalRank;
}

/* The cores that the launcher has to share out. A rank's own mask does not tell: several may be bound to a socket. */
static int LauncherCores(void)
{
#if defined(CPU_COUNT)
  cpu_set_t mask;

  if (!sched_getaffinity(getppid(), sizeof mask, &mask)) return CPU_COUNT(&mask);
#endif
  return 0;
}

int MICDefaultThreads(void)
{
  const int   cores = omp_get_num_procs();
  PetscMPIInt ranks = 1;
  PetscInt    asked = 0;

  if (!PetscOptionsGetInt(NULL, NULL, "-omp_num_threads", &asked, NULL) && asked > 0)
    return (int)PetscMin(asked, MIC_MOST_THREADS);
  /* OpenMP starts with a thread for each core, so any other number was asked for, by omp_set_num_threads() too */
  if (getenv("OMP_NUM_THREADS") || omp_get_max_threads() != cores) return omp_get_max_threads();
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks == 1) return cores;
  const long local = MICLocalRanks();
  const int  pool  = LauncherCores();
  return local > 0 ? (int)PetscMax(1, PetscMin(cores, PetscMax(cores, pool) / local)) : 1;
}

/* Weak, so they are NULL under any other BLAS */
extern int  openblas_get_parallel(void) __attribute__((weak));
extern int  openblas_get_num_threads(void) __attribute__((weak));
extern void openblas_set_num_threads(int) __attribute__((weak));

/* OpenBLAS's pthread pool spins after each VecDot() and VecAXPY(), on the cores that our threads need next. Between
   nested pairs of calls with true and false, it is held to one thread. */
PetscErrorCode MICBLASSerialize(PetscBool serialize)
{
  enum { OWN_POOL = 1 }; /* as opposed to none, or OpenMP's */
  static int depth, threads;

  PetscFunctionBegin;
  if (!openblas_get_parallel || openblas_get_parallel() != OWN_POOL) PetscFunctionReturn(PETSC_SUCCESS);
  if (serialize && !depth++) {
    threads = openblas_get_num_threads();
    openblas_set_num_threads(1);
  } else if (!serialize && !--depth) openblas_set_num_threads(threads);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* OpenBLAS maps a buffer at its first large call, and keeps it. If that fails, it tries again for ever. */
static PetscErrorCode Reserve(int *done)
{
  const size_t  buffer = (size_t)129 << 20;
  static bool   reserved;
  struct rlimit limit;
  PetscScalar   one = 1;
  PetscBLASInt  n   = 1, pivot, info;

  PetscFunctionBegin;
  *done = reserved || !openblas_get_parallel || getrlimit(RLIMIT_AS, &limit) || limit.rlim_cur == RLIM_INFINITY;
  if (*done) PetscFunctionReturn(PETSC_SUCCESS);
  void *room = mmap(NULL, buffer, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) PetscFunctionReturn(PETSC_SUCCESS);
  munmap(room, buffer);
  PetscCallBLAS("LAPACKgetrf", LAPACKgetrf_(&n, &n, &one, &n, &pivot, &info));
  *done = reserved = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBLASReserve(void)
{
  int done;

  PetscFunctionBegin;
  PetscCall(Reserve(&done));
  PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_MEM, "The " MIC_NO_BLAS_ROOM ". Raise ulimit -v");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICBLASHasRoom(MPI_Comm comm, PetscBool *has)
{
  int done;

  PetscFunctionBegin;
  PetscCall(Reserve(&done));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_LAND, comm));
  *has = (PetscBool)done;
  PetscFunctionReturn(PETSC_SUCCESS);
}
