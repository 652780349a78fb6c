"""The sources keep to the layers of docs/architecture.md."""

import re
from graphlib import TopologicalSorter

import pytest
from harness import ROOT

# A layer may include those before it
LAYERS = ["compat", "host", "device", "kernels", "dist", "method", "mat", "pc", "ksp", "hooks", "petscmic"]
SOURCES = {str(path.relative_to(ROOT / "src")): path.read_text() for path in (ROOT / "src").rglob("*.[ch]")}


def layer(name):
    return max(k for k, prefix in enumerate(LAYERS) if re.match(rf"{prefix}[/.]", name))


def includes(text):
    return re.findall(r'^#include "(.*)"', text, re.M)


def test_includes_run_one_way():
    assert not [(name, to) for name, text in SOURCES.items() for to in includes(text) if layer(to) > layer(name)]


def test_modules_form_no_circle():
    uses = {}
    for name, text in SOURCES.items():
        uses.setdefault(name[:-2], set()).update(to[:-2] for to in includes(text) if to[:-2] != name[:-2])
    assert len(list(TopologicalSorter(uses).static_order())) == len(uses)


def test_a_module_has_its_own_header():
    """Unless all that it gives is public, or it implements an interface, or it is a kernel of an instruction set."""
    only_public = {"petscmic.c", "mat/balance.c", "pc/accessors.c"}
    implements = re.compile(r"const MIC(Method|Coarsening|Transfer|Backend) \w+ =|#include .kernels/simd/variants.h")
    bare = {n for n, text in SOURCES.items() if n[-1] == "c" and f"{n[:-1]}h" not in includes(text)}
    assert {n for n in bare if not implements.search(SOURCES[n])} == only_public


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("kernels/", r"\b(MPI_\w+|PetscCall|PetscErrorCode|Mat|Vec)\b"),
        ("device/", r"\b(MPI_|Petsc(?!MICBackend))"),
        ("(?!device/)", r"\bcl[A-Z_]"),
        ("method/multigrid/cycle", r"MIC(Device|Bring)"),
        ("dist/", r"\b(PC|KSP)\b"),
        ("method/", r"\b(PC|KSP)\b"),
        (
            "(?!kernels/base/memory.c|device/)",
            r"\b(malloc|calloc|realloc|free)\(",
        ),  # which the leak check would not see
        ("(?!kernels/base/team.c)", r"omp parallel"),
        ("", r"MPI_(Alltoall|Allgather)"),  # whose cost grows with the ranks
        ("(?!dist/exchange.c)", r"PetscSF(Create|Bcast|Reduce)"),
        ("method/multigrid/cycle", r"MIC(Boxes|Pairs|Diagonal|Prolongator)"),
    ],
)
def test_a_layer_keeps_to_its_means(folder, forbidden):
    code = {n: re.sub(r"/\*.*?\*/", "", text, flags=re.S) for n, text in SOURCES.items() if re.match(folder, n)}
    assert code
    assert not [name for name, text in code.items() if re.search(forbidden, text)]
