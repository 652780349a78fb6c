/* The inside of KSPMICAUTO. A solve is one job, or in the accurate mode several. A job is runs of iterations, each with
   one candidate for the preconditioner and one Krylov method. All that takes this struct is collective. */
#pragma once

#include "dist/offload/loan.h"
#include "ksp/auto/pace.h"
#include "ksp/auto/projection.h"
#include "ksp/auto/story.h"
#include "ksp/exact/exact.h"
#include "method/glance.h"
#include "method/survey.h"
#include "pc/stopping.h"

typedef enum {
  MIC_JACOBI, /* these two are PETSc's, and need no survey */
  MIC_PLAIN_FACTOR,
  MIC_START,      /* the program's preconditioner, or what montecarlo's survey leads to */
  MIC_INCOMPLETE, /* these three are montecarlo's too */
  MIC_ONE_LEVEL,
  MIC_GRIDS,
  MIC_EXACT,
  MIC_NO_CANDIDATE
} MICAutoCandidate;

typedef enum { MIC_BY_CG, MIC_BY_GMRES, MIC_BY_FGMRES, MIC_BY_REFINEMENT } MICAutoMethod;

typedef struct {
  enum {
    MIC_UNTRIED,
    MIC_PROVEN, /* it has finished a solve */
    MIC_SLOW,   /* it serves again only if another fails */
    MIC_FAILED
  } standing;
  double           pace;  /* work for a gain of 1, on the values that it was built for */
  double           price; /* the work of its set-up */
  MICAutoCandidate kind;  /* that it has turned out to be */
} MICRecord;

/* What is known of the operator and the preconditioner */
typedef struct {
  PetscBool3 hermitian;             /* of the operator, by a probe */
  PetscBool3 hermitianPC, linearPC; /* likewise */
  PetscBool  unsure;                /* the values have changed since */
  PetscBool  indefinite;            /* CG has broken down */
} MICForm;

#define MIC_UNKNOWN_FORM                                                                                               \
  ((MICForm){PETSC_BOOL3_UNKNOWN, PETSC_BOOL3_UNKNOWN, PETSC_BOOL3_UNKNOWN, PETSC_FALSE, PETSC_FALSE})

/* The matrices so far */
typedef struct {
  PetscObjectId    pc, operatorId, id;
  PetscObjectState operatorState, state, pattern;
  PetscErrorCode (*apply)(PC, Vec, Vec); /* which tells the PC's type */
  KSPNormType norm;
  PetscBool   failed; /* the last solve has, so the next starts afresh */
  PetscInt64  solves, solvesOnValues;
  PetscInt    announced;          /* solves that are known to follow */
  double      gain;               /* that the last solve has needed of its iterations */
  PetscBool   stale;              /* the preconditioner is that of older values */
  int         staleSolves;        /* since it was built, */
  double      excess, lastExcess; /* and their work beyond that of a new one */
  int         proofs;             /* solves in a row that one application of this exact factor has finished */
  int         pause, paused;      /* matrices that get a new one unasked, and have got one */
} MICSequence;

typedef struct {
  Vec       b, x;
  PetscBool fromZero; /* x is zero */
  PetscBool guessed;  /* x is a guess of ours, which the tolerance is not relative to */
  PetscReal share;    /* of its first norm, at which it ends; 0 for the KSP's own test */
  double    beyond;   /* the gain that later jobs will need */

  PetscBool begun; /* it has had its first norm */
  PetscReal first, reference, target;
  PetscReal gauge; /* the norm of b as the first run has measured it, or 0 */
  PetscBool kept;  /* the best iterate is in its vector; else it is zero */
  PetscReal keptNorm;
} MICAutoJob;

typedef struct {
  PetscInt  base;  /* the KSP's iteration at its start */
  PetscReal scale; /* from its norms to the KSP's */
  double    work;  /* of one iteration */
  MICPace   pace;
  PetscInt  restart;            /* of GMRES */
  PetscInt  paid;               /* iterations whose work has been counted */
  PetscReal norm;               /* the last, in its own scale */
  PetscReal disputed, normThen; /* the last true residual that has belied the test, or 0; and the norm at that time */
  PetscBool reported;           /* it has had a norm */
  enum {
    MIC_GOES_ON,
    MIC_ENDS,     /* with the KSP's reason */
    MIC_MOVES,    /* to the next candidate */
    MIC_RETHINKS, /* the method */
    MIC_STALLS,   /* in refinement */
    MIC_FAILS,
    MIC_FINDS_SINGULAR
  } verdict;
  MICAutoCandidate   next;
  KSPConvergedReason reason; /* of a failure */
  char               why[160];
} MICAutoRun;

typedef struct {
  KSP              ksp;
  PetscBool        accurate;
  PetscBool        standsIn; /* for a factorisation of the program's, which comes after it */
  KSPMICAutoFactor factor;
  PetscInt         restart;  /* or PETSC_DECIDE */
  PetscBool        byOption; /* its type was set by the KSPSetFromOptions() that is under way */

  Mat          A, P;
  MatNullSpace leftNull; /* as declared, or as a Hermitian operator has it by its right one */
  MICSize      size, operatorSize;
  PetscBool    operatorHasEntries;
  PetscBool    roomy;           /* else memory is too short for LAPACK, and so for most methods */
  PetscBool    hasEntries, aij; /* P, whose size stands for both */
  PetscBool    steers, frozen;  /* the PC is left to it; and is told to be reused */
  MICSurvey    survey;          /* as montecarlo has last taken it */
  MICGlance    glance;
  PetscBool    glanced; /* at these values */
  MICForm      form;
  MICSequence  sequence;

  MICAutoCandidate candidate; /* in use */
  PetscBool        built;
  MICRecord        record[MIC_NO_CANDIDATE];
  MICExact         exact;
  PC               plainPC, exactPC;
  PetscBool        definite; /* the candidate and its matrix are Hermitian, with a diagonal of one sign */
  MICAutoMethod    method;
  KSP              inner;
  MICStopping      stopping;      /* the KSP's, with the residual that verdicts use */
  MICStopping      innerStopping; /* for a method of PETSc's */

  MICAutoJob   *job; /* NULL between solves */
  MICAutoRun    run;
  PetscBool     running;
  PetscInt      nextReport; /* the iteration that the monitors get next */
  Vec           best;
  MICLoan       loan; /* of that, so that an iterate on a device is kept there */
  MICProjection projection;

  double   work, spent;    /* of all solves, and of this one */
  double   iterated, gain; /* in this solve, by the candidate in use */
  MICStory story;
} KSP_MICAuto;

static inline void MICAutoSpend(KSP_MICAuto *a, double work)
{
  a->work += work;
  a->spent += work;
}

static inline bool MICAutoIsPlain(const KSP_MICAuto *a)
{
  return a->candidate == MIC_JACOBI || a->candidate == MIC_PLAIN_FACTOR;
}

static inline bool MICAutoUsesMonteCarlo(const KSP_MICAuto *a)
{
  return a->steers && !MICAutoIsPlain(a) && a->candidate != MIC_EXACT;
}

/* The factor is the operator's own, so that one application should do */
static inline bool MICAutoIsExact(const KSP_MICAuto *a)
{
  return a->candidate == MIC_EXACT && a->exact.P == a->A && !a->sequence.stale;
}

/* The inner KSP is miccg or micgmres */
static inline bool MICAutoRunsOurs(const KSP_MICAuto *a)
{
  return a->method == MIC_BY_CG || a->method == MIC_BY_GMRES;
}
