/* The harness of the C tests. One program holds all suites, since a launch costs more than most cases. */
#pragma once

#include <stdbool.h>
#include "../examples/support/support.h"

#define WORLD    PETSC_COMM_WORLD
#define COUNT(a) ((int)PETSC_STATIC_ARRAY_LENGTH(a))
#define ROUNDING (1e3 * PETSC_MACHINE_EPSILON)

/* check.c. A failed expectation is printed under the name of the current case, and the suite goes on. */
void Case(const char format[], ...) __attribute__((format(printf, 1, 2)));
bool Expect(bool holds, const char format[], ...) __attribute__((format(printf, 2, 3)));
void Skip(const char what[]); /* a case that cannot run here, and why */
int  Failures(void);
void BeginCatch(void);
void EndCatch(PetscErrorCode, const char words[]);

/* The call must fail, with the words in its message */
#define ExpectError(call, words) (BeginCatch(), EndCatch(call, words))

/* Replaces the options of the last call by these */
PetscErrorCode UseOptions(const char format[], ...) __attribute__((format(printf, 1, 2)));
PetscErrorCode ExpectClose(Vec got, Vec wanted, PetscReal tolerance, const char what[]);
PetscErrorCode ExpectSameBits(Vec got, Vec wanted, const char what[]);
PetscErrorCode ExpectSameProducts(Mat got, Mat wanted);
PetscErrorCode ViewAsText(PetscObject, char **text); /* which the first rank gets, and all must free() */
PetscErrorCode ExpectInView(PetscObject, const char words[]);
PetscErrorCode Assemble(Mat);
/* Between these, any work is worth threads. If that is expected, a team of several must have run. */
void BeginTeams(void);
void EndTeams(bool expected, const char what[]);
bool IsOurs(Mat);
bool HasISA(MatMICCSRISA);

/* On several ranks, these versions of PETSc convert their own AIJ to and from SELL wrongly. Says so, if it is so. */
static inline bool SkipsSELL(const char type[])
{
  const bool broken =
      !strcmp(type, MATSELL) && PetscGlobalSize > 1 && PETSC_VERSION_GE(3, 19, 0) && PETSC_VERSION_LT(3, 26, 0);

  if (broken) Skip("SELL on several ranks, which this PETSc converts wrongly with AIJ too");
  return broken;
}

/* The most iterations that may stand where so many were counted */
static inline PetscInt Cap(int counted)
{
  return counted + counted / 5 + 1;
}

/* A seeded stream, the same on all ranks */
uint64_t    Draw(uint64_t *state, uint64_t bound);
PetscScalar DrawScalar(uint64_t *state);

/* allocator.c: the library is refused any larger array */
extern size_t largestAllocation;

/* shapes.c: AIJ matrices that are the same on any number of ranks */
typedef PetscInt RowMaker(PetscInt rows, PetscInt cols, PetscInt i, PetscInt col[], PetscScalar val[]);
typedef struct {
  const char *name;
  RowMaker   *make;
  PetscInt    rows, cols;
  bool        idleRank; /* rank 0 has no rows, if there is another */
} Shape;
RowMaker ConstantStencil, SymmetricStencil, GeneralStencil, Nodes, Scattered, PowerLaw, Dense, Arrow, Gappy, Graph,
    Diagonal, Neumann, Elastic;
PetscErrorCode CreateShape(MPI_Comm, const Shape *, Mat *);
PetscErrorCode CreateSquare(RowMaker *, PetscInt rows, Mat *);
PetscErrorCode CreateGram(MPI_Comm, PetscInt rows, uint64_t seed, Mat *);
PetscErrorCode CreateOurs(Mat aij, Mat *);

/* The suites, one file each */
PetscErrorCode TestProduct(void), TestTwins(void), TestCreation(void), TestConsumers(void), TestSparseProducts(void),
    TestRelaxation(void), TestUpkeep(void), TestMethod(void), TestPromises(void), TestHanded(void), TestInterface(void),
    TestChoice(void), TestParts(void), TestMultilevel(void), TestAnswers(void), TestFactors(void), TestKrylov(void),
    TestFused(void), TestOrder(void), TestDropIn(void), TestCauses(void), TestContracts(void), TestExtension(void),
    TestSaddle(void), TestIncomplete(void), TestAutomatic(void), TestExact(void), TestSequences(void),
    TestStandIns(void), TestHandBack(void), TestRanks(void), TestDeviceKernels(void), TestDeviceSolves(void);
