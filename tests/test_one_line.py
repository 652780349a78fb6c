"""-petscmic_all as a user meets it, and -petscmic_summary."""

import math
import re

import pytest
from harness import PLUGIN, THE_LINE, needs_slepc, run, tutorial

MESH = ["-m", 100, "-n", 100]


def ex2(*options, **how):
    return run(tutorial("ksp/ksp/tutorials/ex2.c"), *options, **how)


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_line_is_silent_and_the_summary_tells(ranks):
    env = {"PETSC_OPTIONS": " ".join(map(str, THE_LINE))}
    (line,) = ex2(*MESH, env=env, ranks=ranks).splitlines()
    error, iterations = re.fullmatch(r"Norm of error (\S+) iterations (\d+)", line).groups()
    assert float(error) < 1e-3
    asked = "icc" if ranks == 1 else "bjacobi"
    told = re.search(
        rf"petscmic summary\n  no prefix, 10000 rows: asked for gmres with {asked}\n    ran multigrid, by miccg\n"
        rf"    solves: 1, iterations: {iterations}, seconds: (\S+)\n"
        r"  solvers took (\S+) of the (\S+) seconds.*: (\d+)%\n",
        ex2(*MESH, "-petscmic_summary", env=env, ranks=ranks),
    )
    solver, solvers, whole, share = map(float, told.groups())
    assert 0 < solver == pytest.approx(solvers, rel=0.02)
    assert share == pytest.approx(100 * solvers / whole, abs=1.5)


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ("-m 10 -n 10", "it has fewer than 2000 rows"),
        ("-ksp_petscmic_keep", "-ksp_petscmic_keep says so"),
        ("-ksp_type cg", "an option of the user's"),
        ("-pc_type sor", "an option of the user's"),
        ("-PC_factor_levels 1", "an option of the user's"),
        ("-ksp_max_it 20", "it takes a fixed number of iterations"),
        ("-ksp_view_singularvalues", "it estimates its spectrum"),
        ("-petscmic_all 0", "-petscmic_all is not set"),
    ],
)
def test_a_solver_that_is_left_alone_is_as_it_was(options, why):
    before, _, summary = ex2(*MESH, *THE_LINE, *options.split(), "-petscmic_summary").partition("petscmic summary")
    assert f"left alone, since {why}" in summary
    assert before.split()[-1] == ex2(*MESH, *options.split()).split()[-1]  # the iterations


def test_other_options_reach_the_stand_in():
    options = "-ksp_rtol 1e-12 -pc_montecarlo_grids 1 -ksp_micauto_factor none -other_pc_type lu -petscmic_shims 0"
    output = ex2(*MESH, *THE_LINE, *options.split(), "-ksp_view", "-ksp_converged_reason")
    assert output.count("Linear solve converged") == 1
    assert re.search("petscmic stands in.*type: micauto.*subtype: seqaijmiccsr", output, re.S)
    assert not re.search("candidate \\d: (multigrid|exact)", output)
    assert float(re.search(r"Norm of error (\S+)", output)[1]) < 1e-7


@pytest.mark.parametrize("chosen", ["-ksp_type micauto", "-ksp_type micgmres -pc_type montecarlo"])
def test_types_that_are_chosen_by_hand_run_as_without_the_line(chosen):
    output = ex2(*MESH, *THE_LINE, *chosen.split(), "-petscmic_summary")
    assert "it is one of ours already" in output
    assert output.split("petscmic")[0] == ex2(*MESH, *PLUGIN, "-mat_type", "miccsr", *chosen.split())


def test_a_matrix_free_operator_is_left_alone():
    options = "-da_refine 4 -snes_mf_operator -snes_converged_reason -petscmic_summary"
    output = run(tutorial("snes/tutorials/ex5.c"), *THE_LINE, *options.split())
    assert re.search("Nonlinear solve converged.*no sparse, square matrix", output, re.S)


@needs_slepc
@pytest.mark.parametrize("distance", [1e-3, 1e-8, 1e-13])
def test_a_shift_next_to_an_eigenvalue_costs_no_accuracy(distance):
    """The least eigenvalue of the 60 x 60 grid is 4 - 4 cos(pi / 61)."""
    target = 4 - 4 * math.cos(math.pi / 61) - distance
    options = f"-n 60 -st_type sinvert -eps_nev 4 -eps_target {target!r} -petscmic_min_rows 0".split()
    outputs = [run(tutorial("eps/tutorials/ex2.c", "slepc"), *options, *line) for line in ([], THE_LINE)]
    own, ours = ([float(e) for e in re.findall(r"^ +0\.\d+ +(\S+)$", out, re.M)][:4] for out in outputs)
    assert len(ours) == len(own) > 0
    assert max(ours) <= max(10 * max(own), 1e-8)
