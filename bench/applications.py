"""Programs from Debian, unmodified, each with our types chosen by hand, and with the stock solvers that suit it."""

import math
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from results import Run

OURS = "petscmic"
BOOMER = "-pc_type hypre " + " ".join(
    f"-pc_hypre_boomeramg_{option}" for option in ("coarsen_type HMIS", "interp_type ext+i", "P_max 4", "agg_nl 1")
)
MULTIGRID = {"hypre": BOOMER, "ml": "-pc_type ml", "gamg": "-pc_type gamg"}
FLAT = {"hypre": BOOMER, "hypre, defaults": "-pc_type hypre"}  # its defaults are made for two dimensions
GMRES = "-ksp_type gmres -ksp_pc_side right"
CG = "-ksp_type cg -ksp_norm_type unpreconditioned"
MAGNET = Path("/usr/share/doc/getdp/examples")
ROUNDS, BEHIND = 2, 1.3  # a stock solver that takes so many times the best one's time is not run again
GIVE_UP = 1.5  # times the best stock solver's whole program


@dataclass
class Application:
    name: str
    command: str  # with the Krylov method, and a tolerance that is the same for all
    stock: dict[str, str]
    matrix: str  # the option that reaches its matrix
    settings: tuple[str, ...] = ("1 core",)

    def candidates(self, build: Path) -> dict[str, str]:
        method = "miccg" if CG in self.command else "micgmres"
        load = f"-options_file {shlex.quote(str(build / 'petsc-plugin.conf'))} -mat_seqaij_type seqaijmiccsr"
        ours = f"{load} {self.matrix} -ksp_type {method} -pc_type montecarlo"
        return {OURS: ours, **self.stock}


def applications() -> Iterator[Application]:
    for problem in ("poisson", "elasticity"):
        command = f"dolfinx-scaling-test --problem_type {problem} --scaling_type strong --ndofs 500000 {CG}"
        yield Application(
            f"dolfinx {problem}", f"{command} -ksp_rtol 1e-8", MULTIGRID, "-mat_type miccsr", ("1 core", "2 ranks")
        )
    direct = {"lu": "-ksp_type preonly -ksp_norm_type none -pc_type lu -pc_factor_mat_solver_type mumps"}
    command = f"getdp demos/magnet.pro -solve Magnetostatics_a {CG} -ksp_rtol 1e-8"
    yield Application("getdp magnet", command, FLAT | direct, "-mat_type miccsr")
    stock = FLAT | MULTIGRID | {"ilu": "-pc_type ilu"}
    yield Application("snes ex5", f"./snes-ex5 -da_grid_x 513 -da_grid_y 513 {GMRES}", stock, "-dm_mat_type miccsr")
    command = f"./ts-ex13 -da_grid_x 513 -da_grid_y 513 -ts_max_steps 10 {GMRES}"
    yield Application("ts ex13", command, stock, "-mat_type miccsr")
    command = f"./snes-ex19 -da_refine 5 {GMRES}"
    yield Application("snes ex19", command, {"ilu": "-pc_type ilu"}, "-dm_mat_type miccsr")


def prepare_magnet(folder: Path) -> None:
    """GetDP works beside its input, so it gets a copy."""
    if not (folder / "demos/magnet.msh").exists():
        shutil.copytree(MAGNET, folder, ignore=shutil.ignore_patterns("*.msh"), dirs_exist_ok=True)
        mesher = "gmsh -2 -clscale 0.07 -format msh2 demos/magnet.geo"
        subprocess.run(mesher.split(), cwd=folder, check=True, capture_output=True)


def time_once(command: list[str], folder: Path, env: dict[str, str], limit: float) -> dict[str, float]:
    """The solver's time is that of PETSc's own events for set-up and solve, with all that they call."""
    log = folder / "events.txt"
    command = [*command, "-ksp_converged_reason", "-log_view", f":{log.name}:ascii_flamegraph"]
    begin = time.monotonic()
    # Unlike a kill, timeout's signal lets mpiexec stop its ranks
    done = subprocess.run(["timeout", f"{limit:.1f}", *command], cwd=folder, env=env, capture_output=True, text=True)
    whole = time.monotonic() - begin
    iterations = re.findall(r"Linear solve converged.* iterations (\d+)", done.stdout)
    if done.returncode == 127:
        raise FileNotFoundError(2, "not installed", done.stderr.strip())
    if done.returncode or not iterations or "did not converge" in done.stdout:
        return {"seconds": math.inf}
    events = re.findall(r"(?:KSPSolve|KSPSetUp|PCSetUp).* (\d+)$", log.read_text(), re.M)
    return {"seconds": 1e-6 * sum(map(int, events)), "whole": whole, "iterations": sum(map(int, iterations))}


def measure(application: Application, run: Run, build: Path, launcher: list[str], env: dict[str, str]) -> Run:
    folder = build / "bench/applications"
    folder.mkdir(parents=True, exist_ok=True)
    if application.name.startswith("getdp"):
        prepare_magnet(folder)
    for _ in range(ROUNDS):
        for name, options in application.candidates(build).items():
            best = min((run.get(peer) for peer in application.stock if run.get(peer) > 0), default=math.inf)
            wholes = [run.get(peer, "whole") for peer in application.stock if run.get(peer, "whole") > 0]
            if name != OURS and run.get(name) > BEHIND * best or run.get(name) == math.inf:
                continue
            limit = GIVE_UP * min(wholes) if wholes and name != OURS else 600
            result = time_once([*launcher, *shlex.split(f"{application.command} {options}")], folder, env, limit)
            for metric, value in result.items():
                run.values[name, metric] = min(value, run.values.get((name, metric), math.inf))
    return run
