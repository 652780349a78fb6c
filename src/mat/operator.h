/* What the preconditioner needs of the matrix layer: packed operators, and rows from any rank */
#pragma once

#include "../compat.h"
#include "kernels/block.h"

extern PetscLogEvent MIC_Pack;

/* The -mat_miccsr_ options */
typedef struct {
  MatMICCSRISA    isa;
  MatMICCSRFormat format;
  MatMICCSRTune   tune;
  MatMICCSRSOR    sor;
  PetscInt        threads, expectedProducts; /* or PETSC_DECIDE */
  PetscBool       verify;
} MICOptions;

/* options.c: a source with A's instruction set, format and threads. A need not be of our type. */
PetscErrorCode MICSourceFromOptions(Mat A, MICSource *);

/* threads.c */
int            MICDefaultThreads(void);
PetscErrorCode MICBLASSerialize(PetscBool);

/* view.c. Collective. */
PetscErrorCode MICInfoView(MPI_Comm, const MatMICCSRInfo *, PetscViewer);

/* rows.c. Matrices are of the AIJ family; on one rank the remote block is empty. */
typedef struct {
  MICCSR          local, remote;
  const PetscInt *ghost; /* the global index of each column of remote, ascending */
} MICRankRows;
PetscErrorCode MICMatIsAIJ(Mat, PetscBool *);
PetscErrorCode MICCheckSorted(const MICCSR *);
PetscErrorCode MICMatGetRows(Mat, MICRankRows *);
PetscErrorCode MICMatCreateFromRows(PetscLayout, const MICCSR *globalColumns, Mat *);

/* The entries of local rows begin to end - 1 */
static inline PetscInt MICRankRowsCount(const MICRankRows *rows, PetscInt begin, PetscInt end)
{
  return rows->local.start[end] - rows->local.start[begin] +
         (rows->remote.rows ? rows->remote.start[end] - rows->remote.start[begin] : 0);
}

/* A square matrix's rows and columns within some steps of this rank's, in their global order */
#define MIC_ALL_STEPS (-1)
typedef struct {
  MICCSR          csr;
  PetscInt        first, count; /* this rank's rows */
  const PetscInt *global;       /* NULL if the numbering is the global one */
  IS              is;
  Mat            *submatrix;
} MICNeighbourhood;
PetscErrorCode MICNeighbourhoodCreate(Mat, PetscInt steps, MICNeighbourhood *);
PetscErrorCode MICNeighbourhoodDestroy(MICNeighbourhood *);

static inline PetscInt MICNeighbourhoodGlobal(const MICNeighbourhood *near, PetscInt i)
{
  return near->global ? near->global[i] : i;
}

/* operator.c: a packed snapshot of a square matrix, with its own halo. All but the last two are collective. */
typedef struct MICOperator_ *MICOperator;
PetscErrorCode               MICOperatorSet(Mat, const MICSource *how, MICOperator *);
PetscErrorCode               MICOperatorTranspose(MICOperator, MICOperator *);
PetscErrorCode               MICOperatorDestroy(MICOperator *);
PetscErrorCode               MICOperatorApply(MICOperator, int count, const MICUpdate[]);
PetscErrorCode               MICOperatorPlanLevels(MICOperator, Mat);
PetscErrorCode               MICOperatorApplyLevels(MICOperator, PetscInt levels, const MICUpdate[]);
void                         MICOperatorAddInfo(MICOperator, MatMICCSRInfo *);
int                          MICOperatorDepth(MICOperator);

/* For the result of a kernel that allocates */
#define MICCheckMemory(ok) PetscCheck(ok, PETSC_COMM_SELF, PETSC_ERR_MEM, "petscmic ran out of memory")
