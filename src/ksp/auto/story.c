#include "ksp/auto/story.h"
#include "compat.h"

static MICEpisode *Last(MICStory *s)
{
  return s->episodes ? &s->episode[(s->episodes - 1) % MIC_MOST_EPISODES] : NULL;
}

void MICStoryBegin(MICStory *s, const char name[], const char method[])
{
  MICEpisode *e = Last(s);

  if (e && !e->left[0] && !strcmp(e->name, name) && !strcmp(e->method, method)) return;
  MICStoryLeave(s, "the matrix or the settings changed");
  s->episodes++;
  e  = Last(s);
  *e = (MICEpisode){.method = method};
  (void)snprintf(e->name, sizeof e->name, "%s", name);
}

void MICStoryCharge(MICStory *s, PetscInt iterations, double allWork, double product)
{
  MICEpisode *e = Last(s);

  if (!e) return;
  e->iterations += iterations;
  e->setUps += s->setUps;
  e->products += (allWork - s->told) / product;
  s->setUps = 0;
  s->told   = allWork;
}

void MICStoryLeave(MICStory *s, const char why[])
{
  MICEpisode *e = Last(s);

  if (e && !e->left[0]) (void)snprintf(e->left, sizeof e->left, "%s", why);
}

PetscErrorCode MICStoryView(const MICStory *s, PetscViewer viewer)
{
  PetscFunctionBegin;
  if (!s->solves) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "solves: %" PetscInt64_FMT ", from a projection on earlier solutions: %" PetscInt64_FMT "\n", s->solves,
      s->projections));
  for (PetscInt64 k = PetscMax(0, s->episodes - MIC_MOST_EPISODES); k < s->episodes; k++) {
    const MICEpisode *e = &s->episode[k % MIC_MOST_EPISODES];

    PetscCall(PetscViewerASCIIPrintf(viewer, "candidate %" PetscInt64_FMT ": %s, by %s\n", k + 1, e->name, e->method));
    PetscCall(PetscViewerASCIIPrintf(
        viewer, "  set-ups: %" PetscInt64_FMT ", iterations: %" PetscInt64_FMT ", work: about %.0f products\n",
        e->setUps, e->iterations, e->products));
    if (e->left[0]) PetscCall(PetscViewerASCIIPrintf(viewer, "  left, because %s\n", e->left));
  }
  if (s->ending[0]) PetscCall(PetscViewerASCIIPrintf(viewer, "the last solve diverged, because %s\n", s->ending));
  PetscFunctionReturn(PETSC_SUCCESS);
}
