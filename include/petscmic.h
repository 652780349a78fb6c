/* petscmic: a vectorised sparse product and a Monte Carlo preconditioner for PETSc. See docs/reference.md. */
#ifndef PETSCMIC_H
#define PETSCMIC_H

#include <petscksp.h>

#define PETSCMIC_VERSION_MAJOR    0
#define PETSCMIC_VERSION_MINOR    1
#define PETSCMIC_VERSION_SUBMINOR 0

#define MATMICCSR    "miccsr"
#define MATSEQMICCSR "seqaijmiccsr"
#define MATMPIMICCSR "mpiaijmiccsr"
#define MATSOLVERMIC "mic"
#define PCMONTECARLO "montecarlo"
#define KSPMICCG     "miccg"
#define KSPMICGMRES  "micgmres"

/* Registers the types. A program that links the library calls this right after PetscInitialize(). */
PETSC_EXTERN PetscErrorCode PetscMICInitializePackage(void);

/* The instruction set of the kernels */
typedef enum { MAT_MICCSR_ISA_AUTO, MAT_MICCSR_ISA_AVX512, MAT_MICCSR_ISA_AVX2, MAT_MICCSR_ISA_PORTABLE } MatMICCSRISA;

/* How indexed entries of a vector are loaded: whichever measures faster, by gather instructions, or one by one */
typedef enum { MAT_MICCSR_LOADS_AUTO, MAT_MICCSR_LOADS_GATHER, MAT_MICCSR_LOADS_SCALAR } MatMICCSRLoads;

/* The storage of a tile of rows */
typedef enum {
  MAT_MICCSR_FORMAT_AUTO,
  MAT_MICCSR_FORMAT_ROWS,
  MAT_MICCSR_FORMAT_SLICES,
  MAT_MICCSR_FORMAT_DIAGONALS,
  MAT_MICCSR_FORMAT_BLOCKS
} MatMICCSRFormat;

/* How MAT_MICCSR_FORMAT_AUTO is resolved: by a cost model, or by timing the candidates */
typedef enum { MAT_MICCSR_TUNE_MODEL, MAT_MICCSR_TUNE_MEASURE } MatMICCSRTune;

/* The order in which MatSOR() relaxes the rows */
typedef enum { MAT_MICCSR_SOR_AIJ, MAT_MICCSR_SOR_MULTICOLOR } MatMICCSRSOR;

/* Whether packed copies take a better order of a rank's own rows and columns: where it pays, always, or never */
typedef enum { MAT_MICCSR_REORDER_AUTO, MAT_MICCSR_REORDER_ALWAYS, MAT_MICCSR_REORDER_NEVER } MatMICCSRReorder;

/* The packed copy of a rank's rows; all zero before the first product */
typedef struct {
  MatMICCSRISA   isa;
  PetscInt       threads;
  PetscInt       tiles[MAT_MICCSR_FORMAT_BLOCKS + 1]; /* by format */
  PetscLogDouble memory;                              /* bytes held beside AIJ's */
  PetscLogDouble traffic;                             /* bytes of matrix and vectors that a product moves */
  PetscLogDouble cycles;                              /* the cost model's cycles for a product, were all in cache */
  PetscLogDouble imbalance;                           /* the busiest thread's cost over the mean */
  PetscInt64     analyses, refreshes, products;       /* packings of a new pattern, of new values, and kernel runs */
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

/* How walks are taken: all to one level, strong ones deeper and once for all, at random, or long ones on
   coarser grids */
typedef enum {
  PC_MONTECARLO_AUTO,
  PC_MONTECARLO_UNIFORM,
  PC_MONTECARLO_PRUNED,
  PC_MONTECARLO_RANDOM,
  PC_MONTECARLO_MULTILEVEL
} PCMonteCarloType;

/* The polynomial that combines the levels */
typedef enum {
  PC_MONTECARLO_WEIGHTS_AUTO,
  PC_MONTECARLO_WEIGHTS_NEUMANN,
  PC_MONTECARLO_WEIGHTS_CHEBYSHEV,
  PC_MONTECARLO_WEIGHTS_GMRES,
  PC_MONTECARLO_WEIGHTS_SMOOTHER
} PCMonteCarloWeights;

/* The precision of the stored matrix values; vectors and sums always keep PETSc's */
typedef enum { PC_MONTECARLO_PRECISION_SINGLE, PC_MONTECARLO_PRECISION_FULL } PCMonteCarloPrecision;

/* The walks that PC_MONTECARLO_PRUNED sums: all inside a set of states, or those above the threshold */
typedef enum { PC_MONTECARLO_SUM_CLOSED, PC_MONTECARLO_SUM_SERIES } PCMonteCarloSum;

/* The transition probabilities of PC_MONTECARLO_RANDOM: almost optimal, or equal */
typedef enum { PC_MONTECARLO_SAMPLING_OPTIMAL, PC_MONTECARLO_SAMPLING_UNIFORM } PCMonteCarloSampling;

/* Getters return the setting, not what it was resolved to; PCView() shows that. A number that is left to the
   preconditioner reads PETSC_DECIDE, and can be set back to it. A change takes effect at the next application. */
PETSC_EXTERN PetscErrorCode PCMonteCarloSetType(PC, PCMonteCarloType);
PETSC_EXTERN PetscErrorCode PCMonteCarloGetType(PC, PCMonteCarloType *);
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

#endif
