/* petscmic: a vectorised sparse product and a Monte Carlo preconditioner for PETSc. See docs/reference.md. */
#ifndef PETSCMIC_H
#define PETSCMIC_H

#include <petscksp.h>

#define PETSCMIC_VERSION_MAJOR    0
#define PETSCMIC_VERSION_MINOR    3
#define PETSCMIC_VERSION_SUBMINOR 0

#define MATMICCSR          "miccsr"
#define MATSEQMICCSR       "seqaijmiccsr"
#define MATMPIMICCSR       "mpiaijmiccsr"
#define MATSOLVERMIC       "mic"
#define MATORDERINGMICFLOW "micflow"
#define PCMONTECARLO       "montecarlo"
#define KSPMICAUTO         "micauto"
#define KSPMICCG           "miccg"
#define KSPMICGMRES        "micgmres"

/* Registers the types. A program that links the library calls this right after PetscInitialize(). */
PETSC_EXTERN PetscErrorCode PetscMICInitializePackage(void);

/*E
  MatMICCSRISA - The instruction set of the kernels

  Values:
+ `MAT_MICCSR_ISA_AUTO`     - the widest that the processor has
. `MAT_MICCSR_ISA_AVX512`   - AVX-512, for real doubles
. `MAT_MICCSR_ISA_AVX2`     - AVX2 with FMA, for real doubles
- `MAT_MICCSR_ISA_PORTABLE` - plain C, for any processor and scalar

  Level: intermediate

.seealso: `MatMICCSRSetISA()`
E*/
typedef enum { MAT_MICCSR_ISA_AUTO, MAT_MICCSR_ISA_AVX512, MAT_MICCSR_ISA_AVX2, MAT_MICCSR_ISA_PORTABLE } MatMICCSRISA;

/*E
  MatMICCSRLoads - How indexed entries of a vector are loaded

  Values:
+ `MAT_MICCSR_LOADS_AUTO`   - whichever measures faster
. `MAT_MICCSR_LOADS_GATHER` - by gather instructions
- `MAT_MICCSR_LOADS_SCALAR` - one by one

  Level: intermediate

.seealso: `MatMICCSRSetLoads()`
E*/
typedef enum { MAT_MICCSR_LOADS_AUTO, MAT_MICCSR_LOADS_GATHER, MAT_MICCSR_LOADS_SCALAR } MatMICCSRLoads;

/*E
  MatMICCSRFormat - The storage of a tile of rows

  Values:
+ `MAT_MICCSR_FORMAT_AUTO`      - the cheapest, by a cost model
. `MAT_MICCSR_FORMAT_ROWS`      - AIJ's own arrays
. `MAT_MICCSR_FORMAT_SLICES`    - rows sorted by length, eight abreast
. `MAT_MICCSR_FORMAT_DIAGONALS` - for stencils and bands, with no indices
- `MAT_MICCSR_FORMAT_BLOCKS`    - for several unknowns a node

  Level: intermediate

.seealso: `MatMICCSRSetFormat()`
E*/
typedef enum {
  MAT_MICCSR_FORMAT_AUTO,
  MAT_MICCSR_FORMAT_ROWS,
  MAT_MICCSR_FORMAT_SLICES,
  MAT_MICCSR_FORMAT_DIAGONALS,
  MAT_MICCSR_FORMAT_BLOCKS
} MatMICCSRFormat;

/*E
  MatMICCSRTune - How `MAT_MICCSR_FORMAT_AUTO` is resolved

  Values:
+ `MAT_MICCSR_TUNE_MODEL`   - by the cost model
- `MAT_MICCSR_TUNE_MEASURE` - by timing each format

  Level: intermediate

.seealso: `MatMICCSRSetTune()`
E*/
typedef enum { MAT_MICCSR_TUNE_MODEL, MAT_MICCSR_TUNE_MEASURE } MatMICCSRTune;

/*E
  MatMICCSRSOR - The order in which `MatSOR()` relaxes the rows

  Values:
+ `MAT_MICCSR_SOR_AIJ`        - their own
- `MAT_MICCSR_SOR_MULTICOLOR` - by colours, vectorised and threaded

  Level: intermediate

.seealso: `MatMICCSRSetSOR()`
E*/
typedef enum { MAT_MICCSR_SOR_AIJ, MAT_MICCSR_SOR_MULTICOLOR } MatMICCSRSOR;

/*E
  MatMICCSRReorder - When packed copies take a better order of a rank's own rows and columns

  Values:
+ `MAT_MICCSR_REORDER_AUTO`   - where it pays
. `MAT_MICCSR_REORDER_ALWAYS` - for every square matrix
- `MAT_MICCSR_REORDER_NEVER`  - for none

  Level: intermediate

.seealso: `MatMICCSRSetReorder()`
E*/
typedef enum { MAT_MICCSR_REORDER_AUTO, MAT_MICCSR_REORDER_ALWAYS, MAT_MICCSR_REORDER_NEVER } MatMICCSRReorder;

/*E
  MatMICCSRDevice - The kind of OpenCL device on which systems are solved

  Values:
+ `MAT_MICCSR_DEVICE_NONE` - all stays on the host
. `MAT_MICCSR_DEVICE_GPU`  - a graphics processor
- `MAT_MICCSR_DEVICE_CPU`  - the host's own processor, which serves to test the kernels

  Level: intermediate

.seealso: `MatMICCSRSetDevice()`
E*/
typedef enum { MAT_MICCSR_DEVICE_NONE, MAT_MICCSR_DEVICE_GPU, MAT_MICCSR_DEVICE_CPU } MatMICCSRDevice;

/*E
  MatMICCSROrder - Why a packed copy has another order than the matrix

  Values:
+ `MAT_MICCSR_ORDER_KEPT`         - it has the matrix's own
. `MAT_MICCSR_ORDER_FORCED`       - by `MAT_MICCSR_REORDER_ALWAYS`
. `MAT_MICCSR_ORDER_FOR_NODES`    - to bring rows with one pattern together
- `MAT_MICCSR_ORDER_FOR_LOCALITY` - to keep the vector in cache

  Level: advanced

.seealso: `MatMICCSRInfo`, `MatMICCSRSetReorder()`
E*/
typedef enum {
  MAT_MICCSR_ORDER_KEPT,
  MAT_MICCSR_ORDER_FORCED,
  MAT_MICCSR_ORDER_FOR_NODES,
  MAT_MICCSR_ORDER_FOR_LOCALITY
} MatMICCSROrder;

/*S
  MatMICCSRInfo - Describes the packed copy of a rank's rows

  Level: advanced

.seealso: `MatMICCSRGetInfo()`
S*/
typedef struct {
  MatMICCSRISA   isa;
  PetscInt       threads;
  PetscInt       tiles[MAT_MICCSR_FORMAT_BLOCKS + 1]; /* by format */
  PetscLogDouble memory;                              /* bytes held beside AIJ's */
  PetscLogDouble traffic;                             /* bytes of matrix and vectors that a product moves */
  PetscLogDouble cycles;                              /* the cost model's cycles for a product, were all in cache */
  PetscLogDouble imbalance;                           /* the busiest thread's cost over the mean */
  PetscInt64     analyses, refreshes, products;       /* packings of a new pattern, of new values, and kernel runs */
  PetscBool      gathers;                             /* indexed loads use the gather instruction */
  MatMICCSROrder order;
} MatMICCSRInfo;

/* Setters are logically collective, and do nothing to an object of another type. */
PETSC_EXTERN PetscErrorCode MatMICCSRSetISA(Mat, MatMICCSRISA);
PETSC_EXTERN PetscErrorCode MatMICCSRGetISA(Mat, MatMICCSRISA *);
PETSC_EXTERN PetscErrorCode MatMICCSRSetLoads(Mat, MatMICCSRLoads);
PETSC_EXTERN PetscErrorCode MatMICCSRGetLoads(Mat, MatMICCSRLoads *);
PETSC_EXTERN PetscErrorCode MatMICCSRSetFormat(Mat, MatMICCSRFormat);
PETSC_EXTERN PetscErrorCode MatMICCSRGetFormat(Mat, MatMICCSRFormat *);
PETSC_EXTERN PetscErrorCode MatMICCSRSetThreads(Mat, PetscInt);
PETSC_EXTERN PetscErrorCode MatMICCSRGetThreads(Mat, PetscInt *);
PETSC_EXTERN PetscErrorCode MatMICCSRSetTune(Mat, MatMICCSRTune);
PETSC_EXTERN PetscErrorCode MatMICCSRGetTune(Mat, MatMICCSRTune *);
PETSC_EXTERN PetscErrorCode MatMICCSRSetExpectedProducts(Mat, PetscInt);
PETSC_EXTERN PetscErrorCode MatMICCSRGetExpectedProducts(Mat, PetscInt *);
PETSC_EXTERN PetscErrorCode MatMICCSRSetDevice(Mat, MatMICCSRDevice);
PETSC_EXTERN PetscErrorCode MatMICCSRGetDevice(Mat, MatMICCSRDevice *);
PETSC_EXTERN PetscErrorCode MatMICCSRSetHaloDepth(Mat, PetscInt);
PETSC_EXTERN PetscErrorCode MatMICCSRGetHaloDepth(Mat, PetscInt *);
PETSC_EXTERN PetscErrorCode MatMICCSRSetSOR(Mat, MatMICCSRSOR);
PETSC_EXTERN PetscErrorCode MatMICCSRGetSOR(Mat, MatMICCSRSOR *);
PETSC_EXTERN PetscErrorCode MatMICCSRSetVerify(Mat, PetscBool);
PETSC_EXTERN PetscErrorCode MatMICCSRGetVerify(Mat, PetscBool *);
PETSC_EXTERN PetscErrorCode MatMICCSRSetSingleFactors(Mat, PetscBool);
PETSC_EXTERN PetscErrorCode MatMICCSRGetSingleFactors(Mat, PetscBool *);
PETSC_EXTERN PetscErrorCode MatMICCSRSetReorder(Mat, MatMICCSRReorder);
PETSC_EXTERN PetscErrorCode MatMICCSRGetReorder(Mat, MatMICCSRReorder *);

/* y = A^H A x; and u = A x with v = A^T y. They read a MICCSR matrix once, and any other twice. Collective. */
PETSC_EXTERN PetscErrorCode MatMICCSRMultNormal(Mat, Vec x, Vec y);
PETSC_EXTERN PetscErrorCode MatMICCSRMultBoth(Mat, Vec x, Vec u, Vec y, Vec v);

/* Describes this rank's packed copy. Not collective. */
PETSC_EXTERN PetscErrorCode MatMICCSRGetInfo(Mat, MatMICCSRInfo *);

/* Creates the layout of an assembled AIJ or MICCSR matrix's rows that evens the nonzeros among ranks. Collective. */
PETSC_EXTERN PetscErrorCode MatMICCSRCreateBalancedLayout(Mat, PetscLayout *);
/* Creates a copy of the matrix in that layout, with the same global numbering. Collective. */
PETSC_EXTERN PetscErrorCode MatMICCSRCreateBalanced(Mat, Mat *);

/*E
  PCMonteCarloType - How walks are taken

  Values:
+ `PC_MONTECARLO_AUTO`       - by a survey of the matrix
. `PC_MONTECARLO_UNIFORM`    - all to one depth, which makes a polynomial
. `PC_MONTECARLO_PRUNED`     - strong ones deeper and once for all, which makes a sparse inverse
. `PC_MONTECARLO_RANDOM`     - at random, which is not linear
. `PC_MONTECARLO_MULTILEVEL` - long ones on coarser grids, which is aggregation multigrid
- `PC_MONTECARLO_SADDLE`     - apart in the two fields of a saddle point, which is a Schur complement method

  Level: intermediate

.seealso: `PCMonteCarloSetType()`
E*/
typedef enum {
  PC_MONTECARLO_AUTO,
  PC_MONTECARLO_UNIFORM,
  PC_MONTECARLO_PRUNED,
  PC_MONTECARLO_RANDOM,
  PC_MONTECARLO_MULTILEVEL,
  PC_MONTECARLO_SADDLE
} PCMonteCarloType;

/*E
  PCMonteCarloBase - The simple preconditioner that a polynomial stands on

  Values:
+ `PC_MONTECARLO_BASE_AUTO`     - by a survey of the matrix, and by trial
. `PC_MONTECARLO_BASE_DIAGONAL` - Jacobi
. `PC_MONTECARLO_BASE_INVERSE`  - the sparse inverse of `PC_MONTECARLO_PRUNED`
- `PC_MONTECARLO_BASE_FACTOR`   - ILU(0) or ICC(0) of each rank's own block

  Level: intermediate

.seealso: `PCMonteCarloSetBase()`
E*/
typedef enum {
  PC_MONTECARLO_BASE_AUTO,
  PC_MONTECARLO_BASE_DIAGONAL,
  PC_MONTECARLO_BASE_INVERSE,
  PC_MONTECARLO_BASE_FACTOR
} PCMonteCarloBase;

/*E
  PCMonteCarloWeights - The kind of polynomial

  Values:
+ `PC_MONTECARLO_WEIGHTS_AUTO`      - by symmetry and spectrum
. `PC_MONTECARLO_WEIGHTS_NEUMANN`   - the plain series
. `PC_MONTECARLO_WEIGHTS_CHEBYSHEV` - least on an interval
. `PC_MONTECARLO_WEIGHTS_GMRES`     - that of GMRES on a hashed vector
- `PC_MONTECARLO_WEIGHTS_SMOOTHER`  - Chebyshev's of the fourth kind, for multigrid

  Level: intermediate

.seealso: `PCMonteCarloSetWeights()`
E*/
typedef enum {
  PC_MONTECARLO_WEIGHTS_AUTO,
  PC_MONTECARLO_WEIGHTS_NEUMANN,
  PC_MONTECARLO_WEIGHTS_CHEBYSHEV,
  PC_MONTECARLO_WEIGHTS_GMRES,
  PC_MONTECARLO_WEIGHTS_SMOOTHER
} PCMonteCarloWeights;

/*E
  PCMonteCarloPrecision - The precision of the stored matrix values; vectors and sums always keep PETSc's

  Values:
+ `PC_MONTECARLO_PRECISION_SINGLE` - half the bytes
- `PC_MONTECARLO_PRECISION_FULL`   - that of `PetscScalar`

  Level: intermediate

.seealso: `PCMonteCarloSetPrecision()`
E*/
typedef enum { PC_MONTECARLO_PRECISION_SINGLE, PC_MONTECARLO_PRECISION_FULL } PCMonteCarloPrecision;

/*E
  PCMonteCarloSum - The walks that `PC_MONTECARLO_PRUNED` sums

  Values:
+ `PC_MONTECARLO_SUM_CLOSED` - all that stay inside a set of states
- `PC_MONTECARLO_SUM_SERIES` - those above the threshold

  Level: intermediate

.seealso: `PCMonteCarloSetSum()`
E*/
typedef enum { PC_MONTECARLO_SUM_CLOSED, PC_MONTECARLO_SUM_SERIES } PCMonteCarloSum;

/*E
  PCMonteCarloSampling - The transition probabilities of `PC_MONTECARLO_RANDOM`

  Values:
+ `PC_MONTECARLO_SAMPLING_OPTIMAL` - in proportion to the entries
- `PC_MONTECARLO_SAMPLING_UNIFORM` - equal

  Level: intermediate

.seealso: `PCMonteCarloSetSampling()`
E*/
typedef enum { PC_MONTECARLO_SAMPLING_OPTIMAL, PC_MONTECARLO_SAMPLING_UNIFORM } PCMonteCarloSampling;

/* Getters return the setting, not what it was resolved to; PCView() shows that. A number that is left to the
   preconditioner reads PETSC_DECIDE, and can be set back to it. A change takes effect at the next application. */
PETSC_EXTERN PetscErrorCode PCMonteCarloSetType(PC, PCMonteCarloType);
PETSC_EXTERN PetscErrorCode PCMonteCarloGetType(PC, PCMonteCarloType *);
PETSC_EXTERN PetscErrorCode PCMonteCarloSetBase(PC, PCMonteCarloBase);
PETSC_EXTERN PetscErrorCode PCMonteCarloGetBase(PC, PCMonteCarloBase *);
PETSC_EXTERN PetscErrorCode PCMonteCarloSetGrids(PC, PetscInt);
PETSC_EXTERN PetscErrorCode PCMonteCarloGetGrids(PC, PetscInt *);
PETSC_EXTERN PetscErrorCode PCMonteCarloSetLevels(PC, PetscInt);
PETSC_EXTERN PetscErrorCode PCMonteCarloGetLevels(PC, PetscInt *);
PETSC_EXTERN PetscErrorCode PCMonteCarloSetWeights(PC, PCMonteCarloWeights);
PETSC_EXTERN PetscErrorCode PCMonteCarloGetWeights(PC, PCMonteCarloWeights *);
PETSC_EXTERN PetscErrorCode PCMonteCarloSetPrecision(PC, PCMonteCarloPrecision);
PETSC_EXTERN PetscErrorCode PCMonteCarloGetPrecision(PC, PCMonteCarloPrecision *);
PETSC_EXTERN PetscErrorCode PCMonteCarloSetThreshold(PC, PetscReal);
PETSC_EXTERN PetscErrorCode PCMonteCarloGetThreshold(PC, PetscReal *);
PETSC_EXTERN PetscErrorCode PCMonteCarloSetDepth(PC, PetscInt);
PETSC_EXTERN PetscErrorCode PCMonteCarloGetDepth(PC, PetscInt *);
PETSC_EXTERN PetscErrorCode PCMonteCarloSetFill(PC, PetscInt);
PETSC_EXTERN PetscErrorCode PCMonteCarloGetFill(PC, PetscInt *);
PETSC_EXTERN PetscErrorCode PCMonteCarloSetSum(PC, PCMonteCarloSum);
PETSC_EXTERN PetscErrorCode PCMonteCarloGetSum(PC, PCMonteCarloSum *);
PETSC_EXTERN PetscErrorCode PCMonteCarloSetWalks(PC, PetscInt);
PETSC_EXTERN PetscErrorCode PCMonteCarloGetWalks(PC, PetscInt *);
PETSC_EXTERN PetscErrorCode PCMonteCarloSetSeed(PC, PetscInt);
PETSC_EXTERN PetscErrorCode PCMonteCarloGetSeed(PC, PetscInt *);
PETSC_EXTERN PetscErrorCode PCMonteCarloSetSampling(PC, PCMonteCarloSampling);
PETSC_EXTERN PetscErrorCode PCMonteCarloGetSampling(PC, PCMonteCarloSampling *);

/* The most vectors that KSPMICGMRES makes and orthogonalises at once */
PETSC_EXTERN PetscErrorCode KSPMICGMRESSetSteps(KSP, PetscInt);
PETSC_EXTERN PetscErrorCode KSPMICGMRESGetSteps(KSP, PetscInt *);

/* Whether KSPMICAUTO solves to rounding, as a factorisation would */
PETSC_EXTERN PetscErrorCode KSPMICAutoSetAccurate(KSP, PetscBool);
PETSC_EXTERN PetscErrorCode KSPMICAutoGetAccurate(KSP, PetscBool *);

/*E
  KSPMICAutoFactor - The package of the exact factorisation on which `KSPMICAUTO` may fall back

  Values:
+ `KSP_MICAUTO_FACTOR_AUTO`    - the cheapest that suits the matrix and fits in memory
. `KSP_MICAUTO_FACTOR_NONE`    - it only iterates
. `KSP_MICAUTO_FACTOR_PETSC`   - PETSc's own LU, which does not pivot
. `KSP_MICAUTO_FACTOR_CHOLMOD` - for real, symmetric and definite matrices
. `KSP_MICAUTO_FACTOR_UMFPACK` - LU with pivoting
- `KSP_MICAUTO_FACTOR_MUMPS`   - the only one that can use several ranks

  Level: intermediate

.seealso: `KSPMICAUTO`, `KSPMICAutoSetFactor()`
E*/
typedef enum {
  KSP_MICAUTO_FACTOR_AUTO,
  KSP_MICAUTO_FACTOR_NONE,
  KSP_MICAUTO_FACTOR_PETSC,
  KSP_MICAUTO_FACTOR_CHOLMOD,
  KSP_MICAUTO_FACTOR_UMFPACK,
  KSP_MICAUTO_FACTOR_MUMPS
} KSPMICAutoFactor;
PETSC_EXTERN PetscErrorCode KSPMICAutoSetFactor(KSP, KSPMICAutoFactor);
PETSC_EXTERN PetscErrorCode KSPMICAutoGetFactor(KSP, KSPMICAutoFactor *);

#endif
