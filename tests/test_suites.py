"""The C suites, on 1 to 3 ranks, under PETSc's leak check and its trap for floating-point exceptions."""

import re

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from harness import BUILD, SOLVE, run

SUITES = "twins creation consumers sparse_products relaxation upkeep dropin".split()
SUITES += (
    "method promises handed interface parts multilevel answers factors krylov contracts causes fused order".split()
)
SUITES += ["extension", "saddle", "incomplete", "automatic", "exact", "sequences", "standins", "handback", "ranks"]
ON_THREE = ["twins", "creation", "relaxation", "parts", "fused", "order", "extension", "automatic"]
ON_EIGHT = ["dropin", "method", "multilevel", "sparse_products", "ranks"]


def check(ranks, *options, env=None):
    trap = [] if "consumers" in options else ["-fp_trap"]  # which runs other people's solvers
    output = run(BUILD / "tests/check", *options, *trap, "-malloc_dump", ranks=ranks, timeout=3000, env=env)
    assert re.search(r"^[1-9]\d* cases, 0 failures$", output, re.M), output
    leaks = re.findall(r"^\[ *\d+\] *\d+ bytes (\w+)\(\) at (.*)", output, re.M)
    # The errors that a suite provokes on purpose leave PETSc's own work arrays behind
    assert not [leak for leak in leaks if leak[1].startswith("src/") or "sparse_products" not in options]
    assert "arrays of the kernels were not freed" not in output
    skipped = sorted(set(re.findall(r"^SKIPPED: (.*)", output, re.M)))
    if skipped:
        pytest.skip(f"the other cases passed, but not run: {'; '.join(skipped)}")


def test_the_leak_check_sees_the_kernels():
    assert "arrays of the kernels were not freed" in run(BUILD / "tests/check", "-suite", "leak", "-malloc_dump")


def test_what_auto_chooses():
    check(1, "-suite", "choice")


@pytest.mark.parametrize("ranks", [1, pytest.param(2, marks=pytest.mark.core), pytest.param(3, marks=pytest.mark.long)])
@pytest.mark.parametrize("isa", ["avx512", "avx2", "portable"])
def test_products_equal_those_of_aij(isa, ranks):
    check(ranks, "-suite", "product", "-isa", isa)


def marks_of(suite, ranks):
    """Three ranks add little to two and eight, and the slowest suites would take most of the core's time."""
    if ranks == 3 and suite not in ON_THREE:
        return [pytest.mark.long]
    return [pytest.mark.core] if ranks == 2 and suite not in ("promises", "saddle", "causes") else []


@pytest.mark.parametrize(
    ("suite", "ranks"), [pytest.param(s, ranks, marks=marks_of(s, ranks)) for s in SUITES for ranks in (1, 2, 3)]
)
def test_suite(suite, ranks):
    check(ranks, "-suite", suite)


@pytest.mark.parametrize("suite", ON_EIGHT)
def test_eight_ranks(suite):
    check(8, "-suite", suite)


@pytest.mark.long
@pytest.mark.parametrize(
    ("suite", "ranks"),
    [("krylov", 8), ("saddle", 8), ("incomplete", 8), ("ranks", 27), ("ranks", 64), ("multilevel", 27)],
)
def test_many_ranks(suite, ranks):
    check(ranks, "-suite", suite)


@pytest.mark.long
def test_a_thousand_set_ups():
    check(8, "-suite", "ranks", "-set_ups", 1000)


@pytest.mark.core
@pytest.mark.parametrize("suite", ["twins", "creation", "sparse_products"])
def test_sequential_type_on_every_build(suite):
    check(1, "-suite", suite, "-first", 500)


@pytest.mark.parametrize("format_", ["rows", "slices", "diagonals", "blocks"])
def test_consumers_in_every_format(format_):
    check(1, "-suite", "consumers", "-mat_miccsr_format", format_, "-mat_miccsr_verify")


@pytest.mark.parametrize(("suite", "ranks"), [("twins", 2), ("consumers", 1), ("krylov", 2)])
def test_reordered_copies(suite, ranks):
    check(ranks, "-suite", suite, "-mat_miccsr_reorder", "always")


@pytest.mark.parametrize("suite", ["upkeep", "interface"])
def test_heap_is_intact(suite):
    check(2, "-suite", suite, "-malloc_debug")


@pytest.mark.long
@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_many_sequences_of_changes(ranks):
    check(ranks, "-suite", "twins", "-first", 1000 * ranks, "-sequences", 1000)


@pytest.mark.parametrize("sum_", ["closed", "series"])
def test_a_dense_row_does_not_bring_the_whole_matrix(sum_):
    line = sp.diags([-1, 3, -1], [-1, 0, 1], (6000, 6000))
    border = np.full((6000, 1), -1e-2)
    scipy.io.mmwrite("a.mtx", sp.bmat([[line, border], [border.T, [[100]]]]))
    options = ["-ksp_type", "gmres", "-pc_montecarlo_type", "pruned", "-pc_montecarlo_sum", sum_, "-info"]
    sizes = re.findall(r"neighbourhood has (\d+) rows", run(SOLVE, "a.mtx", *options, ranks=3))
    assert len(sizes) == 3
    assert max(map(int, sizes)) < 2100
