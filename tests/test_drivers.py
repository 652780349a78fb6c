"""The drivers, against SciPy and closed forms, and on the real suite."""

import csv
import lzma
import os
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from harness import BUILD, DATA, EIGEN, HPCG, ROOT, SOLVE, needs_data, needs_slepc, run
from scipy.sparse.linalg import spsolve

INDEX = list(csv.DictReader((DATA / "matrices/INDEX.tsv").open(), delimiter="\t")) if DATA else []
COUNTED = list(csv.DictReader((ROOT / "tests/iterations.tsv").open(), delimiter="\t"))


def real_matrix(name):
    return DATA / f"matrices/{name}.mtx.xz"


@pytest.fixture
def system():
    rng = np.random.default_rng(1)
    matrix = sp.random(300, 300, 0.02, random_state=rng) + sp.diags(rng.uniform(3, 9, 300))
    b = rng.normal(size=(300, 1))
    scipy.io.mmwrite("a.mtx", matrix)
    scipy.io.mmwrite("b.mtx", b)
    return spsolve(matrix.tocsc(), b)


@pytest.mark.parametrize(("ranks", "options"), [(1, []), (3, ["-balance"]), (2, ["-ksp_type", "tfqmr"])])
def test_solution_is_that_of_scipy(system, ranks, options):
    output = run(SOLVE, "-f", "a.mtx", "-rhs", "b.mtx", "-o", "x.mtx", *options, ranks=ranks)
    assert re.search(r"aijmiccsr +montecarlo .* converged", output)
    assert scipy.io.mmread("x.mtx").ravel() == pytest.approx(system, abs=1e-7)


def test_a_failed_solve_keeps_the_old_output(system):
    Path("x.mtx").write_text("precious")
    assert "DIVERGED_ITS" in run(SOLVE, "-f", "a.mtx", "-o", "x.mtx", "-pc_type", "none", "-ksp_max_it", 1, ok=False)
    assert Path("x.mtx").read_text() == "precious"


def test_a_failed_write_keeps_the_old_output():
    Path("x.mtx").write_text("precious")
    # Open MPI needs files of its own, so the limit starts to bite only at the 5 MB of this solution
    limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 4500; exec "$@"', "-"]
    assert "x.mtx: File too large" in run(*limited, SOLVE, "-o", "x.mtx", env={"PMIX_MCA_gds": "hash"}, ok=False)
    assert Path("x.mtx").read_text() == "precious"
    assert os.listdir() == ["x.mtx"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-f absent.mtx", "absent.mtx: No such file"),
        ("-f .", "Is a directory"),
        ("-f", "-f needs the name of a file"),
        ("-o absent/x.mtx", "absent/x.mtx: No such file"),
        ("-n 0", "-n must be between"),
        ("-problem heat", "-problem heat is unknown"),
        ("-f wide.mtx", "needs a square matrix, not 2 x 3"),
    ],
)
def test_refusals(options, words):
    scipy.io.mmwrite("wide.mtx", np.ones((2, 3)))
    output = run(SOLVE, *options.split(), ok=False)
    assert words in output
    assert "PETSC ERROR" not in output


@needs_slepc
@pytest.mark.parametrize("method", ["lobpcg", "gd", "jd", "sinvert", "power", "arnoldi"])
def test_eigenvalues_of_the_laplacian(method):
    output = run(EIGEN, "-problem", "poisson7", "-n", 8, "-method", method, "-eps_nev", 1, "-balance", ranks=2)
    least = 6 - 6 * np.cos(np.pi / 9)
    wanted = 12 - least if method in ("power", "arnoldi") else least
    assert float(re.search(r"relative error\n *(\S+)", output)[1]) == pytest.approx(wanted, rel=1e-7)


@needs_slepc
def test_the_preonly_trap_is_not_called_converged():
    stiff = sp.block_diag([sp.diags([-1, 2, -1], [-1, 0, 1], (200, 200)), [[1e6]]])
    scipy.io.mmwrite("a.mtx", stiff)
    assert "Did not converge" in run(EIGEN, "-f", "a.mtx", "-method", "sinvert", "-st_ksp_type", "preonly", ok=False)


@needs_slepc
def test_eigenvalues_of_a_semidefinite_matrix():
    line = sp.diags([-1, 1], [0, 1], (11, 12)).T @ sp.diags([-1, 1], [0, 1], (11, 12))
    scipy.io.mmwrite("a.mtx", sp.kronsum(line, 1.3 * line))
    found = [float(value) for value in re.findall(r"^ +(-?\d\S+)", run(EIGEN, "-f", "a.mtx"), re.M)]
    assert found[:2] == pytest.approx([0, 2 - 2 * np.cos(np.pi / 12)], abs=1e-9)


@pytest.mark.parametrize("ranks", [1, 2])
def test_hpcg_takes_our_types_from_options(ranks):
    ours = ["-dm_mat_type", "miccsr"]
    outputs = [run(HPCG, "-n", 25, *o, ranks=ranks) for o in ([], ours, [*ours, "-mat_miccsr_sor", "multicolor"])]
    stock, same, colored = (int(re.search(r"(\d+) iterations", output)[1]) for output in outputs)
    assert "aijmiccsr" in outputs[1]
    assert same == stock
    assert colored <= 1.4 * stock


def test_minimal_program():
    assert "CONVERGED" in run(BUILD / "examples/minimal", ranks=2)


def test_least_squares_by_the_fused_product():
    """The best fit of a parabola by lines of length h misses by h^2 f'' / 12 at most."""
    error = float(run(BUILD / "examples/normal", "-samples", 50000, ranks=2).split()[-1])
    assert error == pytest.approx((np.pi / 100) ** 2 / 12, rel=0.03)


@needs_data
@pytest.mark.parametrize("row", COUNTED, ids=lambda row: row["name"])
def test_iterations_on_the_real_suite(row):
    output = run(SOLVE, "-f", real_matrix(row["name"]), "-ksp_type", row["ksp"], "-ksp_view")
    iterations, residual = re.search(r"montecarlo +(\d+) +(\S+)", output).groups()
    assert float(residual) <= 1e-8
    assert int(iterations) <= 1.2 * int(row["iterations"]) + 1
    assert all(float(fill) <= 3 for fill in re.findall(r"entries of the factors: (\S+)", output))


SINGULAR = ("ca-HepTh", "email-Enron", "web-NotreDame")
QUICK = ("west0479", "west2021", "utm5940", "rajat01", "tuma1", "bcsstk13")
SQUARE = [r["name"] for r in INDEX if r["rows"] == r["cols"] and r["field"] != "complex" and r["name"] not in SINGULAR]


@needs_data
@pytest.mark.parametrize("name", [pytest.param(n, marks=[] if n in QUICK else pytest.mark.long) for n in SQUARE])
def test_the_real_suite_needs_no_option(name):
    with lzma.open(real_matrix(name)) as file:
        matrix = sp.csr_matrix(scipy.io.mmread(file))
    b = matrix @ np.random.default_rng(1).uniform(size=matrix.shape[0])
    scipy.io.mmwrite("b.mtx", b.reshape(-1, 1), precision=17)
    run(SOLVE, real_matrix(name), "-rhs", "b.mtx", "-o", "x.mtx", ranks=1 + len(name) % 2)
    assert np.linalg.norm(b - matrix @ scipy.io.mmread("x.mtx").ravel()) <= 1.01e-8 * np.linalg.norm(b)


def test_the_generated_stokes_flow_is_a_saddle_point():
    assert "Schur complement, by micgmres" in run(SOLVE, "-problem", "stokes", "-n", 16, "-ksp_view", ranks=2)


@needs_data
@pytest.mark.long
def test_gmres_converges_as_often_as_with_ilu():
    def solved(*options):
        files = [real_matrix(row["name"]) for row in INDEX if row["ksp"] == "gmres"]
        return sum(not run(SOLVE, "-f", f, "-ksp_type", "gmres", *options, ok=None).returncode for f in files)

    assert solved("-ksp_max_it", 400) >= solved("-pc_type", "ilu") > 0


@needs_data
@pytest.mark.parametrize("name", ["bratu3d", "west0479"])
def test_walks_over_a_zero_diagonal_fail_with_advice(name):
    output = run(SOLVE, "-f", real_matrix(name), "-pc_montecarlo_type", "pruned", ranks=2, ok=False)
    assert "the diagonal is zero or missing" in output
    assert "DIVERGED_PC" in output


def line_of(below=-1, diagonal=2, above=-1, first=None):
    matrix = sp.diags([below, diagonal, above], [-1, 0, 1], (100, 100), dtype=float).tolil()
    matrix[0, 0] = first or diagonal
    return matrix.tocsc()


def solution_of(matrix, b, *options, ranks=1):
    scipy.io.mmwrite("a.mtx", matrix, precision=17)
    scipy.io.mmwrite("b.mtx", b.reshape(-1, 1), precision=17)
    output = run(SOLVE, "a.mtx", "-rhs", "b.mtx", "-o", "x.mtx", *options, ranks=ranks)
    return scipy.io.mmread("x.mtx").ravel(), output


def test_a_diagonal_matrix_raises_no_floating_point_exception():
    diagonal = np.arange(1.0, 101)
    x, _ = solution_of(sp.diags(diagonal), np.ones(100), "-fp_trap")
    assert x == pytest.approx(1 / diagonal)


def eigenvalues_of(matrix, *options, ranks=1):
    scipy.io.mmwrite("a.mtx", matrix, precision=17)
    return [float(value) for value in re.findall(r"^ +(-?\d\S+)", run(EIGEN, "a.mtx", *options, ranks=ranks), re.M)]


@pytest.mark.parametrize(("ranks", "penalty"), [(1, 1e30), (2, 3e12)])
def test_a_penalty_does_not_hide_the_other_rows(ranks, penalty):
    x, _ = solution_of(line_of(first=penalty), penalty * np.eye(100)[0], ranks=ranks)
    assert x == pytest.approx(1 - np.arange(100) / 100, abs=1e-6)


def test_a_penalty_does_not_hide_asymmetry():
    matrix = line_of(-4, 5, -1, first=1e20)
    x, output = solution_of(matrix, np.ones(100), "-ksp_view")
    assert re.search(r"candidate 1: .*, by micgmres", output)
    assert x == pytest.approx(spsolve(matrix, np.ones(100)), abs=1e-5)


@pytest.mark.parametrize(("of_matrix", "of_b"), [(1, 1e-170), (1, 1e170), (1e-170, 1e-170), (1e170, 1)])
def test_solutions_of_any_size(of_matrix, of_b):
    x, _ = solution_of(of_matrix * line_of(), np.full(100, of_b))
    assert x * (of_matrix / of_b) == pytest.approx(spsolve(line_of(), np.ones(100)), rel=1e-6)


@needs_slepc
@pytest.mark.parametrize(
    ("scale", "first", "points"),
    [(1, 1e9, 99), (1, 1e15, 99), (1, 1e20, 99), (1, 1e30, 99), (1e-170, None, 100), (1e170, None, 100)],
)
def test_eigenvalues_under_a_penalty_and_of_any_size(scale, first, points):
    found = np.array(eigenvalues_of(scale * line_of(first=first))) / scale
    assert found == pytest.approx(2 - 2 * np.cos(np.pi * np.arange(1, 5) / (points + 1)), rel=1e-6)


@needs_slepc
@pytest.mark.parametrize(("rows", "ranks"), [(1, 1), (3, 1), (3, 2), (8, 1), (9, 2)])
def test_eigenvalues_of_tiny_matrices(rows, ranks):
    wanted = 2 - 2 * np.cos(np.pi * np.arange(1, min(4, rows) + 1) / (rows + 1))
    assert eigenvalues_of(line_of()[:rows, :rows], ranks=ranks) == pytest.approx(wanted)


@needs_slepc
@pytest.mark.parametrize(
    ("driver", "options", "words"),
    [
        (EIGEN, "nan.mtx", "NaN"),
        (EIGEN, "-n 5 -method best", "best"),
        (EIGEN, "-n 5 -st_pc_montecarlo_type best", "best"),
        (SOLVE, "-n 5 -pc_montecarlo_grids 0", "at least 1"),
        (SOLVE, "-n 5 -mat_miccsr_isa best", "best"),
        (SOLVE, "-n five", "five"),
        (SOLVE, "nan.mtx nan.mtx", "named already"),
    ],
)
def test_bad_input_gets_one_line_and_status_1(driver, options, words):
    scipy.io.mmwrite("nan.mtx", line_of(first=np.nan))
    done = run(driver, *options.split(), ok=None)
    assert done.returncode == 1
    assert [words in line for line in done.stdout.splitlines()] == [True]


def test_a_file_may_follow_a_flag():
    scipy.io.mmwrite("a.mtx", line_of())
    assert re.search("Solving 100 rows.*wins here", run(SOLVE, "-compare", "a.mtx"), re.S)


@needs_slepc
@pytest.mark.parametrize("method", ["lobpcg", "gd", "jd", "sinvert"])
def test_eigenvalues_of_a_square_that_penalties_hold(method):
    line = sp.diags([-1, 2, -1], [-1, 0, 1], (22, 22))
    inside = np.pad(np.ones((20, 20)), 1).ravel()
    found = eigenvalues_of(sp.kronsum(line, line) + sp.diags(1e30 * (1 - inside)), "-method", method, ranks=2)
    assert found[0] == pytest.approx(4 - 4 * np.cos(np.pi / 21), rel=1e-6)


@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_tight_limit_on_memory_ends_with_an_answer_or_an_error(threads):
    statuses = set()
    for megabytes in (*range(200, 520, 40), 4000):
        command = f'ulimit -v {megabytes * 1000}; exec "$0" -n 60'
        done = run("sh", "-c", command, SOLVE, env={"OPENBLAS_NUM_THREADS": threads}, ok=None, timeout=60)
        assert ("converged" in done.stdout) == (done.returncode == 0)
        statuses.add(done.returncode == 0)
    assert statuses == {False, True}


def test_a_zero_pivot_on_one_rank_ends_the_solve_on_all():
    """PETSc's GMRES would wait for ever."""
    blocks = [sp.diags([-1, 3, -1], [-1, 0, 1], (20, 20)), np.array([[1, 1, 0], [1, 1, 1], [0, 1, 1]]), sp.eye(17)]
    scipy.io.mmwrite("a.mtx", sp.block_diag(blocks))
    options = ["-ksp_type", "gmres", "-pc_type", "bjacobi"]
    assert "DIVERGED_PC_FAILED" in run(SOLVE, "a.mtx", *options, ranks=2, ok=False, timeout=60)
