"""The linear solver's race. No verdict here hangs on a clock: the losers are made to fail, or to take for ever."""

import os
import pty
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from harness import CONFIGURATION, ENVIRONMENT, SOLVE, run, tutorial

OPTIONAL = {"boomeramg": "HYPRE", "ml": "ML", "cholmod": "SUITESPARSE", "umfpack": "SUITESPARSE"}
needs_direct = pytest.mark.skipif("HAVE_SUITESPARSE 1" not in CONFIGURATION, reason="PETSc lacks SuiteSparse")
ENDLESS = ["richardson", "1e-12", "1000000000"]


def endless(prefix):
    names = ("type", "richardson_scale", "max_it")
    return [word for name, value in zip(names, ENDLESS, strict=True) for word in (f"-{prefix}ksp_{name}", value)]


def present(names):
    return [name for name in names.split() if name not in OPTIONAL or f"HAVE_{OPTIONAL[name]} 1" in CONFIGURATION]


def lines_of(output):
    return re.findall(r"^(?:seq|mpi)aij\w* +(\w+)(.*)", output, re.M)


@pytest.fixture(autouse=True)
def matrices(scratch_folder):
    scipy.io.mmwrite("a.mtx", sp.diags([-1, -1, 4, -1, -1], [-9, -1, 0, 1, 9], (81, 81)))
    scipy.io.mmwrite("general.mtx", sp.diags([-1, -2, 5, -1, -1], [-9, -1, 0, 1, 9], (81, 81)))


@pytest.mark.parametrize(
    ("file", "names"),
    [("a.mtx", "cholmod icc icc"), ("general.mtx", "umfpack ilu ilu ilu")],
)
def test_each_rival_gets_a_line_and_a_curve(file, names):
    output = run(SOLVE, file, "-compare", "-plot", "race.svg")
    assert [name for name, _ in lines_of(output)] == present(f"montecarlo boomeramg ml gamg {names} jacobi")
    assert ("bcgs" in output) == (file == "general.mtx")
    for _, rest in lines_of(output):
        assert "stopped" in rest or float(rest.split()[1]) <= 1e-8
    curves = ElementTree.parse("race.svg").findall("{*}polyline")
    assert len(curves) == sum("of analysis" not in rest for _, rest in lines_of(output))
    (x, y) = np.array([point.split(",") for point in curves[0].get("points").split()], float).T
    assert min(np.diff(x)) >= -0.1
    assert y[-1] > y[0] + 100


def test_a_rival_that_is_behind_is_stopped_and_our_options_work():
    output = run(
        SOLVE,
        "a.mtx",
        "-compare",
        "-pc_montecarlo_levels",
        4,
        "-ksp_max_it",
        10**9,
        *endless("stock_"),
        ranks=2,
        timeout=60,
    )
    assert all(re.search("stopped: well behind|skipped: it runs on one rank", rest) for _, rest in lines_of(output)[1:])
    assert "petscmic wins here" in output
    view = run(tutorial("ksp/ksp/tutorials/ex2.c"), *output.splitlines()[-1].split(), "-ksp_view")
    assert "degree: 4," in view
    assert "seqaijmiccsr" in view


@needs_direct
def test_a_factorisation_that_would_not_fit_is_skipped():
    scipy.io.mmwrite("a.mtx", sp.coo_matrix([[0, 1.0], [2, 0]]))
    output = run(SOLVE, "a.mtx", "-compare", "-pc_montecarlo_type", "uniform", "-factor_megabytes", 1e-9, ok=False)
    assert re.search("umfpack .* skipped: it needs about", output)
    assert re.search("gamg .* skipped: it needs a full diagonal", output)
    assert "Stock PETSc wins here" in output
    assert output.splitlines()[-1].split() == "-ksp_type gmres -ksp_pc_side right -pc_type jacobi".split()


def test_the_advice_is_the_run_that_was_timed():
    ours = ["-mat_type", "aij", "-ksp_type", "preonly", "-pc_type", "none"]
    output = run(SOLVE, "a.mtx", "-compare", *ours, "-stock_pc_type", "sor", "-stock_pc_sor_symmetric", ok=False)
    assert {name for name, rest in lines_of(output)[1:] if "converged" in rest} == {"sor"}
    assert output.split()[-3:] in (["-pc_type", "sor", "-pc_sor_symmetric"], ["-pc_sor_symmetric", "-pc_type", "sor"])


def test_a_nan_ends_the_race_before_it_starts():
    scipy.io.mmwrite("a.mtx", sp.diags([2, np.nan, 2]))
    done = run(SOLVE, "a.mtx", "-compare", ranks=2, ok=None)
    assert (done.returncode, "no other solver is tried" in done.stdout) == (2, True)


@needs_direct
def test_a_rival_that_fails_does_not_end_the_race():
    scipy.io.mmwrite("a.mtx", sp.diags([-1, 1, -1], [-1, 0, 1], (30, 30)))
    output = run(SOLVE, "a.mtx", "-compare", ok=None).stdout
    assert "PETSC ERROR" not in output
    assert not re.search("cholmod .* converged", output)
    assert lines_of(output)[-1][0] == "jacobi"


@pytest.mark.parametrize("on_terminal", [True, False])
def test_a_long_solve_shows_its_progress_on_a_terminal_alone(on_terminal):
    reader, writer = pty.openpty() if on_terminal else os.pipe()
    command = ["timeout", "4", SOLVE, "a.mtx", *endless("")]
    with subprocess.Popen(command, env=os.environ | ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=writer) as solver:
        os.close(writer)
        shown = b""
        while b"iteration" not in shown and (more := os.read(reader, 999)):
            shown += more
        solver.terminate()
    os.close(reader)
    assert (b"richardson with montecarlo: iteration" in shown) == on_terminal


@pytest.mark.parametrize(("dimension", "modes", "ranks", "kind"), [(3, 6, 2, "miccsr"), (2, 3, 1, "baij")])
def test_coordinates_give_the_rigid_body_modes(dimension, modes, ranks, kind):
    line = sp.diags([-1, 2, -1], [-1, 0, 1], (301, 301))
    scipy.io.mmwrite("a.mtx", sp.kron(line, np.eye(dimension) + 0.1))
    scipy.io.mmwrite("xyz.mtx", np.random.default_rng(1).uniform(size=(301 * dimension, 1)))
    options = ["-coordinates", "xyz.mtx", "-dimension", dimension, "-pc_montecarlo_type", "multilevel", "-ksp_view"]
    assert f"modes: {modes} on nodes of {dimension}" in run(SOLVE, "a.mtx", "-mat_type", kind, *options, ranks=ranks)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-plot", "-plot needs the name of a file"),
        ("-plot absent/race.svg", "absent/race.svg: No such file"),
        ("-o x -plot x", "the same file"),
        ("-dimension 2", "needs -coordinates"),
        ("-coordinates short.mtx", "short.mtx"),
        ("-coordinates zeros.mtx", "all zero"),
        ("-coordinates zeros.mtx -dimension 2", "81 rows are no multiple of -dimension 2"),
        ("-coordinates zeros.mtx -dimension 9", "must be 2 or 3"),
    ],
)
def test_refusals(options, words):
    scipy.io.mmwrite("short.mtx", np.ones((80, 1)))
    scipy.io.mmwrite("zeros.mtx", np.zeros((81, 1)))
    (line,) = run(SOLVE, "a.mtx", *options.split(), ok=False).splitlines()
    assert words in line
    assert not Path("absent").exists()


@pytest.mark.parametrize("options", ["-stock_ksp_pc_side symmetric", "-stock_sub_pc_factor_mat_solver_type none"])
def test_a_parallel_race_outlives_a_rivals_error(options):
    """The first fails in every rank's solve, and the second in the set-up of the blocks."""
    output = run(SOLVE, "general.mtx", "-compare", *options.split(), ranks=2, timeout=60)
    assert any("failed:" in rest for _, rest in lines_of(output))
    assert lines_of(output)[-1][0] == "jacobi"
