"""PETSc's and SLEPc's own programs, compiled without us."""

import csv
import re
from string import Template

import pytest
from harness import DATA, PLUGIN, THE_LINE, examples_of, needs_data, run, tutorial

NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
OUR_VIEW = re.compile(
    r"^ *(instruction set|indexed loads|formats of the tiles|extra bytes|imbalance among ranks):.*\n", re.M
)

ROWS = list(csv.DictReader((DATA / "tutorials.tsv").open(), delimiter="\t", quoting=csv.QUOTE_NONE)) if DATA else []
RTOL = 1e-8
MAGNIFICATION = 100  # of the tolerance, in an absolute error or residual: these solutions have norms up to 20
each_tutorial = pytest.mark.parametrize("row", ROWS, ids=[f"{row['package']}-{row['source']}" for row in ROWS])


def run_row(row, matrix, pc, ranks=1, extra=()):
    folders = {f"{row['package'].upper()}_DATAFILES": examples_of(row["package"]) / "datafiles"}
    options = [*Template(row["args"]).substitute(folders).split(), *PLUGIN, *extra, row["pc_option"], pc]
    options += [row["pc_option"].replace("pc_type", "ksp_type"), row["ksp_type"]]
    if row["mat_option"] != "none":
        options += [row["mat_option"], matrix]
    return run(tutorial(row["source"], row["package"]), *options, ranks=ranks)


def assert_same_to_rounding(got, wanted):
    got = OUR_VIEW.sub("", got).replace("aijmiccsr", "aij")
    assert NUMBER.sub("#", got).split() == NUMBER.sub("#", wanted).split()
    for ours, theirs in zip(NUMBER.findall(got), NUMBER.findall(wanted), strict=True):
        # Small numbers are residuals and errors, which rounding moves in their leading digits
        small = abs(float(theirs)) < 1e-4
        assert float(ours) == pytest.approx(float(theirs), rel=0.05 if small else 1e-5, abs=1e-8)


@needs_data
@each_tutorial
def test_tutorial_runs_with_our_types(row):
    stock = run_row(row, "aij", "jacobi")
    if row["mat_option"] != "none":
        assert_same_to_rounding(run_row(row, "miccsr", "jacobi"), stock)
    wanted = re.search(row["figure_regex"], stock)[1]
    for ranks in (1,) if "1 rank only" in row["notes"] else (1, 2):
        output = run_row(row, "miccsr", "montecarlo", ranks, ["-log_view", "-ksp_rtol", RTOL])
        figures = re.findall(row["figure_regex"], output)
        assert re.search(r"^MIC(Pack|Spectrum) ", output, re.M)
        assert "montecarlo failed" not in output
        if row["package"] == "slepc":
            assert float(figures[0]) == pytest.approx(float(wanted), rel=1e-5)
        elif wanted == "converged":
            assert set(figures) == {"converged"}
        elif "error L2" in row["figure_regex"]:  # of the discretisation, which no solver changes
            assert float(figures[0]) == pytest.approx(float(wanted), rel=1e-5)
        else:
            assert float(figures[0]) <= MAGNIFICATION * RTOL


@pytest.mark.parametrize(
    ("source", "options", "advice"),
    [
        ("ksp/ksp/tutorials/ex2.c", "", "-mat_type"),
        ("snes/tutorials/ex5.c", "", "-dm_mat_type"),
        ("snes/tutorials/ex56.c", "-cells 2,2,1 -max_conv_its 2 -petscspace_degree 1", "-ex56_dm_mat_type"),
    ],
)
def test_the_view_names_the_option_that_reaches_the_matrix(source, options, advice):
    command = [tutorial(source), *options.split(), "-ksp_view"]
    ours = [*PLUGIN, "-pc_type", "montecarlo"]
    assert f"still plain AIJ: for faster products, add {advice} miccsr" in run(*command, *ours)
    for cure in ([*ours, advice, "miccsr"], [*THE_LINE, "-petscmic_min_rows", 0, "-pc_type", "montecarlo"]):
        output = run(*command, *cure)
        assert "seqaijmiccsr" in output
        assert "still plain AIJ" not in output


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_the_line_of_the_readme(ranks):
    options = "-m 400 -n 400 -mat_type miccsr -ksp_type cg -pc_type montecarlo -ksp_view -ksp_converged_reason"
    output = run(tutorial("ksp/ksp/tutorials/ex2.c"), *PLUGIN, *options.split(), ranks=ranks)
    kind = "seqaijmiccsr" if ranks == 1 else "mpiaijmiccsr"
    for words in ("CONVERGED_RTOL", f"type: {kind}", "type: montecarlo", "instruction set:", "threads: 1"):
        assert words in output
    assert re.search(r"diagonals [1-9]", output)
    assert float(re.search(r"Norm of error (\S+)", output)[1]) < 1e-2


@pytest.mark.parametrize("solver", ["lobpcg", "gd", "jd"])
def test_eigensolvers_take_definite_and_semidefinite_matrices(solver):
    """The 1-D Laplacian's least eigenvalue is 2 - 2 cos(pi / (n + 1)); a graph's second gives Fiedler's vector."""
    which = ["-eps_smallest_real"] if solver == "lobpcg" else ["-eps_target", 0]
    inner = [] if solver == "jd" else ["-st_ksp_type", "preonly"]
    common = [*PLUGIN, "-mat_type", "miccsr", "-eps_type", solver, *which, *inner, "-st_pc_type", "montecarlo"]
    assert "0.010261" in run(tutorial("eps/tutorials/ex1.c", "slepc"), "-n", 30, *common)
    assert "0.097887" in run(tutorial("eps/tutorials/ex11.c", "slepc"), "-n", 10, *common)


def test_tfs_takes_a_parallel_matrix():
    """It is no case of the C suite, since a second set-up of TFS leaks with any matrix."""
    options = "-m 20 -n 20 -mat_type miccsr -ksp_type preonly -pc_type tfs"
    output = run(tutorial("ksp/ksp/tutorials/ex2.c"), *PLUGIN, *options.split(), ranks=2)
    assert float(re.search(r"Norm of error (\S+)", output)[1]) < 1e-10


@pytest.mark.parametrize("ranks", [1, 2])
def test_shift_and_invert_needs_no_inner_method(ranks):
    """The least eigenvalue of the 40 x 40 grid is 4 - 4 cos(pi / 41)."""
    options = "-n 40 -st_type sinvert -eps_target 0 -st_pc_type montecarlo"
    assert "0.011737" in run(tutorial("eps/tutorials/ex2.c", "slepc"), *PLUGIN, *options.split(), ranks=ranks)


@pytest.mark.parametrize(("source", "refine"), [("ex5.c", 4), ("ex19.c", 2)])
@pytest.mark.parametrize("side", ["left", "right"])
def test_matrix_free_newton_takes_the_steps_of_gmres(source, refine, side):
    options = f"-da_refine {refine} -snes_mf_operator -ksp_rtol 1e-8 -ksp_pc_side {side} -snes_converged_reason"
    outputs = [
        run(tutorial(f"snes/tutorials/{source}"), *PLUGIN, *options.split(), "-ksp_type", method)
        for method in ("gmres", "micgmres")
    ]
    assert "Nonlinear solve converged" in outputs[0]
    assert outputs[1] == outputs[0]
