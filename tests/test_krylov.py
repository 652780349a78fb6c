"""Our Krylov methods in other people's programs, and what they promise of their reductions."""

import re

import numpy as np
import pytest
from harness import PLUGIN, SOLVE, needs_slepc, run, tutorial

OURS = {"cg": "miccg", "gmres": "micgmres"}


@pytest.mark.parametrize(
    ("method", "option"),
    [("miccg", "-ksp_cg_single_reduction"), ("micgmres", "-ksp_gmres_modifiedgramschmidt")],
)
def test_what_is_not_offered_is_refused_by_name(method, option):
    assert f"does not offer {option}" in run(SOLVE, "-n", 4, "-ksp_type", method, option, ok=False)


def reductions(method, pc, iterations):
    options = f"-m 70 -n 70 -mat_type miccsr -ksp_type {method} -pc_type {pc} -ksp_max_it {iterations} -ksp_rtol 1e-30"
    options += " -ksp_norm_type unpreconditioned -log_view"
    output = run(tutorial("ksp/ksp/tutorials/ex2.c"), *PLUGIN, *options.split(), ranks=2)
    return float(re.search(r"^MPI Reductions: *(\S+)", output, re.M)[1])


@pytest.mark.parametrize(
    ("method", "pc", "most"), [("miccg", "jacobi", 2), ("miccg", "sor", 2), ("micgmres", "jacobi", 0.6)]
)
def test_reductions_for_each_iteration(method, pc, most):
    assert 0 < reductions(method, pc, 60) - reductions(method, pc, 30) <= 30 * most


@pytest.mark.parametrize(
    ("source", "options", "method"),
    [
        ("snes/tutorials/ex5.c", "-da_refine 3 -dm_mat_type miccsr -pc_type jacobi", "cg"),
        ("snes/tutorials/ex19.c", "-da_refine 2 -lidvelocity 10 -dm_mat_type miccsr -pc_type fieldsplit", "gmres"),
        ("snes/tutorials/ex19.c", "-da_refine 1 -snes_mf", "gmres"),
        ("ts/tutorials/ex13.c", "-ts_max_steps 3 -dm_mat_type miccsr -pc_type montecarlo", "gmres"),
    ],
)
def test_newton_takes_the_same_steps(source, options, method):
    def steps(name):
        choice = ["-ksp_type", name, "-snes_converged_reason", "-snes_max_it", 20]
        return re.findall(r"Nonlinear solve (.*)", run(tutorial(source), *PLUGIN, *options.split(), *choice, ranks=2))

    wanted = steps(method)
    assert wanted
    assert all(line.startswith("converged") for line in wanted)
    assert steps(OURS[method]) == wanted


@needs_slepc
@pytest.mark.parametrize("method", OURS.values())
def test_shift_and_invert(method):
    """The 1-D Laplacian's least eigenvalue is 2 - 2 cos(pi / (n + 1))."""
    options = f"-n 30 -mat_type miccsr -st_type sinvert -eps_target 0 -st_ksp_type {method} -st_pc_type jacobi"
    assert "0.010261" in run(tutorial("eps/tutorials/ex1.c", "slepc"), *PLUGIN, *options.split(), "-st_ksp_rtol", 1e-11)


@pytest.mark.parametrize(
    ("source", "options", "ranks"),
    [
        ("snes/tutorials/ex5.c", "-da_refine 4 -snes_ksp_ew", 2),
        ("snes/tutorials/ex5.c", "-da_refine 4 -snes_mf_operator -snes_lag_preconditioner 2", 1),
        ("snes/tutorials/ex19.c", "-da_refine 3 -lidvelocity 100 -grashof 1e3", 2),
        ("snes/tutorials/ex19.c", "-da_refine 1 -snes_mf", 1),
        ("snes/tutorials/ex19.c", "-da_refine 2 -lidvelocity 100 -snes_mf_operator -ksp_micauto_accurate", 1),
        ("ts/tutorials/ex13.c", "-ts_max_steps 10 -da_refine 3", 2),
    ],
)
def test_micauto_needs_no_other_option_in_newton(source, options, ranks):
    command = [tutorial(source), *PLUGIN, *options.split(), "-ksp_type", "micauto", "-snes_converged_reason"]
    outcomes = re.findall(r"Nonlinear solve (\w+)", run(*command, ranks=ranks))
    assert set(outcomes) == {"converged"}


@needs_slepc
@pytest.mark.parametrize("target", [0, 1, 3.3])
def test_micauto_inverts_at_any_shift(target):
    """The 40 x 40 grid has the eigenvalues 4 - 2 cos(j pi / 41) - 2 cos(k pi / 41)."""
    options = f"-n 40 -st_type sinvert -eps_target {target} -st_ksp_type micauto -st_pc_type montecarlo"
    output = run(tutorial("eps/tutorials/ex2.c", "slepc"), *PLUGIN, *options.split(), "-st_ksp_micauto_accurate")
    line = 2 - 2 * np.cos(np.arange(1, 41) * np.pi / 41)
    nearest = min(np.add.outer(line, line).ravel(), key=lambda value: abs(value - target))
    assert f"{nearest:.6f}" in output
