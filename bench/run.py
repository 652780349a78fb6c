"""Runs the benchmark, and writes results.csv, report.md and two charts. docs/performance.md gives the method."""

import argparse
import csv
import ctypes.util
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import applications
import one_line
import report
from results import OUT_OF_CACHE, Results, Run, load, save

PARTS = "product avx2 cores solve jacobi factor krylov mesh hard smoother parallel sweep lobpcg".split()
PARTS += (
    "walks spgemm galerkin gamg fused order hpcg balance growth model messages reader applications programs".split()
)
PARTS += ["device"]  # which runs only if a kind of device is given
SUFFIX = re.compile(r"\.(petsc|mtx(\.gz|\.bz2|\.xz)?)$", re.I)
JACOBI = "our-jacobi,fused-jacobi"  # PETSc's method and ours, on miccsr
NOT_SYSTEMS = ("powerlaw", "dense")  # of the large suite, which has no index to say so

# For counting messages, which needs no core for each rank
OVERSUBSCRIBED = {"OMP_NUM_THREADS": "1", "OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_rmaps_base_oversubscribe": "1"}
OVERSUBSCRIBED["PRTE_MCA_rmaps_default_mapping_policy"] = ":oversubscribe"

# Ranks and variables. Peers get as many BLAS threads as there are cores in use; "2 threads alone" sets nothing else.
SETTINGS: dict[str, tuple[int, dict[str, str]]] = {
    "1 core": (1, {"OMP_NUM_THREADS": "1"}),
    "whole solve": (1, {"OMP_NUM_THREADS": "1"}),
    "2 threads": (1, {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}),
    "2 threads alone": (1, {"OMP_NUM_THREADS": "2"}),
    "all cores": (1, {}),
    "2 ranks": (2, {"OMP_NUM_THREADS": "1"}),
    **{f"{ranks} ranks": (ranks, OVERSUBSCRIBED) for ranks in (8, 16, 27, 64)},
    "avx2": (1, {"OMP_NUM_THREADS": "1", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}),
}


@dataclass
class Matrix:
    name: str
    options: list[str]
    large: bool
    product: bool = True
    solve: bool = True
    ksp: str = ""  # as its index gives it


@dataclass
class Job:
    part: str
    setting: str
    matrix: Matrix
    program: str
    options: str = ""


def generated(problem: str, edge: int, name: str = "") -> Matrix:
    return Matrix(name or f"{problem} {edge}^3", ["-problem", problem, "-n", str(edge)], edge > 80)


def find_matrices(path: Path) -> Iterator[Matrix]:
    """A folder's INDEX.tsv, if it has one, says which matrices serve for products and which for solves."""
    index_path = (path if path.is_dir() else path.parent) / "INDEX.tsv"
    lines = index_path.read_text(encoding="utf-8-sig").splitlines() if index_path.exists() else []
    index = {row["name"]: row for row in csv.DictReader(lines, delimiter="\t")}
    for file in sorted(file for file in path.iterdir() if SUFFIX.search(file.name)) if path.is_dir() else [path]:
        name = SUFFIX.sub("", file.name)
        matrix = Matrix(name, ["-f", str(file.resolve())], file.stat().st_size > OUT_OF_CACHE)
        matrix.solve = name not in NOT_SYSTEMS
        if name in index:
            matrix.product, matrix.solve = index[name]["product"] == "yes", index[name]["ksp"] != "-"
            matrix.ksp = index[name]["ksp"]
        if file.with_suffix(".coords").exists():
            matrix.options += ["-coordinates", str(file.with_suffix(".coords").resolve())]
        if (info := Path(f"{file}.info")).exists():
            matrix.options += " ".join(re.findall(r"-matload_block_size \d+", info.read_text(errors="replace"))).split()
        yield matrix


def jobs_of(m: Matrix) -> Iterator[Job]:
    if m.product:
        yield Job("product", "1 core", m, "product", "-all")
        yield Job("avx2", "avx2", m, "product", "-avx2")
    if m.product and m.large:
        yield from (Job("cores", setting, m, "product") for setting in ("2 threads", "2 ranks"))
        yield Job("fused", "1 core", m, "fused")
        yield Job("order", "1 core", m, "order", "-solve" if m.solve else "")
    if m.product and not m.large:
        yield Job("spgemm", "1 core", m, "spgemm", "-gram")
        yield Job("spgemm", "2 threads", m, "spgemm")
    if m.solve:
        yield Job("factor", "1 core", m, "factor")
        yield Job("factor", "whole solve", m, "solve", "-candidates our-factor,their-factor")
    if m.solve and m.large:
        multigrid = "ml,hypre,gamg" + (",hypre-nodal" if "-coordinates" in m.options else "")
        yield Job("solve", "1 core", m, "solve", "-weigh")
        yield Job("mesh", "1 core", m, "solve", f"-weigh -candidates montecarlo,micauto,fused,one-level,{multigrid}")
        yield Job("krylov", "1 core", m, "solve", f"-ksp_max_it 180 -candidates {JACOBI}")
        yield Job("smoother", "1 core", m, "solve", "-candidates gamg,gamg-montecarlo")
        yield Job("parallel", "2 threads", m, "solve", "-candidates fused,fused-one-thread")
        yield Job("parallel", "2 ranks", m, "solve", f"-candidates montecarlo,{multigrid}")
        yield from (Job("galerkin", setting, m, "spgemm", "-galerkin") for setting in ("1 core", "2 ranks"))
        if "-coordinates" in m.options:
            yield Job("gamg", "2 ranks", m, "solve", "-weigh -candidates our-gamg,their-gamg")
            yield Job("order", "1 core", Matrix(f"{m.name} by fields", m.options, True), "order", "-fields 3")
    elif m.solve:
        yield Job("solve", "1 core", m, "solve", "-weigh -candidates montecarlo,micauto,one-level,factor,sor,jacobi")
        yield Job("jacobi", "1 core", m, "solve", "-candidates montecarlo,jacobi")
        yield Job("krylov", "1 core", m, "solve", f"-ksp_max_it 3000 -candidates {JACOBI}")
        if m.ksp != "gmres":
            yield Job("parallel", "2 threads alone", m, "solve", "-candidates montecarlo,one-thread")
        if not m.ksp:
            yield Job("lobpcg", "1 core", m, "lobpcg")
    elif m.large and m.name != "dense":
        yield Job("balance", "2 ranks", m, "balance")


def hard_jobs(m: Matrix) -> Iterator[Job]:
    """Every stock solver that suits the matrix, of which the report takes the best."""
    peers = [peer for peer in report.STOCK if peer != "hypre-nodal" or "-coordinates" in m.options]
    options = f"-hindsight -candidates micauto,{','.join(peers)}"
    yield Job("hard", "1 core", m, "solve", f"{options} -weigh -many {report.MANY}")
    yield Job("hard", "2 ranks", m, "solve", options)


def own_jobs() -> Iterator[Job]:
    """The parts that bring their own problems."""
    for edge in (16, 32, 64, 160):
        options = "-rounds 1 -candidates montecarlo,one-level,factor,hypre"
        yield Job("sweep", "1 core", generated("diffusion7", edge), "solve", options)
    for problem in ("diffusion7", "convection7", "hpcg27"):
        yield Job("walks", "1 core", generated(problem, 16), "walks", "-strengthen 0.5")
    yield Job("hpcg", "1 core", Matrix("97^3", ["-n", "97"], True), "hpcg")
    yield Job("fused", "1 core", generated("hpcg27", 60, "tall"), "fused", "-tall 10")
    yield Job("growth", "1 core", generated("diffusion7", 70), "growth")
    for setting in ("1 core", "2 threads", "2 ranks"):
        yield Job("model", setting, generated("diffusion7", 100), "iteration")
    yield Job("model", "1 core", generated("diffusion7", 128), "iteration")
    counted = "-build_twosided ibarrier"
    yield Job("messages", "16 ranks", generated("diffusion7", 100, "100^3 in slabs"), "messages", counted)
    for ranks, edge in ((2, 40), (8, 64), (27, 96), (64, 128)):
        boxes = generated("diffusion7", edge, f"{edge}^3 in boxes")
        yield Job("messages", f"{ranks} ranks", boxes, "messages", f"{counted} -boxes")
    yield from (Job("reader", "1 core", generated("diffusion7", edge), "reader") for edge in (25, 54))
    for application in applications.applications():
        yield from (Job("applications", s, Matrix(application.name, [], True), "") for s in application.settings)
    yield from (Job("programs", setting, Matrix(name, [], True), "") for name, setting in one_line.programs())


def launcher(job: Job, mpiexec: str) -> tuple[list[str], dict[str, str]]:
    """What comes before the program, and its environment."""
    ranks, variables = SETTINGS[job.setting]
    inherited = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    env = {**inherited, **variables, "MKL_THREADING_LAYER": "GNU"}
    env |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return [*shlex.split(mpiexec), "-n", str(ranks)] if ranks > 1 else [], env


def launch(job: Job, program: Path, mpiexec: str, options: str) -> str:
    prefix, env = launcher(job, mpiexec)
    command = [*prefix, str(program), *job.matrix.options]
    done = subprocess.run([*command, *options.split()], env=env, cwd=program.parent, capture_output=True, text=True)
    if done.returncode:
        cause = [line for line in done.stderr.splitlines() if line.strip() and "-----" not in line]
        raise RuntimeError(" ".join(cause[:2]) or f"status {done.returncode}")
    return done.stdout


def measure(job: Job, build: Path, mpiexec: str) -> Run:
    run = Run(job.part, job.setting, job.matrix.name)
    if job.part == "applications":
        application = next(each for each in applications.applications() if each.name == run.matrix)
        return applications.measure(application, run, build, *launcher(job, mpiexec))
    if job.part == "programs":
        return one_line.measure(run, build, *launcher(job, mpiexec))
    if job.program == "hpcg":
        ours = "-dm_mat_type miccsr"
        for name, options in 2 * [("aij", ""), ("miccsr", ours), ("multicolor", ours + " -mat_miccsr_sor multicolor")]:
            output = launch(job, build / "examples/hpcg", mpiexec, options)
            iterations, seconds = re.findall(r"(\d+) iterations.* (\S+) s ", output)[0]
            run.values[name, "seconds"] = min(float(seconds), run.values.get((name, "seconds"), float("inf")))
            run.values[name, "iterations"] = float(iterations)
        return run
    for line in launch(job, build / "bench" / job.program, mpiexec, job.options).splitlines():
        if line.count("\t") == 2:
            candidate, metric, value = line.split("\t")
            run.values[candidate, metric] = float(value.replace("inf.", "inf"))
    return run


def describe_peers(build: Path) -> str:
    linked = subprocess.run(["ldd", build / "bench/product"], capture_output=True, text=True).stdout
    blas = re.search(r"lib(open)?blas\S* => (\S+)", linked)
    name = "/".join(Path(blas[2]).resolve().parts[-2:]) if blas else "unknown"
    mkl = os.environ.setdefault("MKL_RT", ctypes.util.find_library("mkl_rt") or "")
    return f"BLAS: {name}. MKL: {Path(mkl).resolve().name if mkl else 'absent; set MKL_RT to its libmkl_rt.so'}."


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="matrices, or folders of them")
    parser.add_argument("--hard", action="append", default=[], type=Path, help="the same, for the part of that name")
    parser.add_argument("--setting", action="append", choices=SETTINGS)
    parser.add_argument("--only", action="append", help="the name of a matrix")
    parser.add_argument("--part", action="append", choices=PARTS)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--mpiexec", default="mpiexec")
    parser.add_argument("--append", action="store_true", help="keep the earlier results that are not measured again")
    parser.add_argument("--device", choices=("gpu", "cpu"), help="the kind that the part of that name runs on")
    args = parser.parse_args()
    given = args.paths + args.hard
    for path in given:
        if not path.exists() or not any(find_matrices(path)):
            parser.error(f"{path} is not a matrix, nor a folder with .mtx or .petsc files")
    matrices = [matrix for path in args.paths for matrix in find_matrices(path)]
    if not given:
        matrices = [generated(name, 100, name) for name in ("poisson7", "hpcg27", "diffusion7", "convection7")]
    jobs = [job for matrix in matrices for job in jobs_of(matrix)]
    jobs += [job for path in args.hard for matrix in find_matrices(path) for job in hard_jobs(matrix)]
    jobs += [] if given else [Job("lobpcg", "1 core", generated("diffusion7", 40), "lobpcg")]
    accelerated = [m for m in matrices if m.solve and m.large] + ([] if given else [generated("diffusion7", 200)])
    jobs += [Job("device", "all cores", m, "device", f"-device {args.device}") for m in accelerated if args.device]
    jobs += own_jobs() if args.part or not given else []
    jobs = [j for j in jobs if j.part in (args.part or PARTS) and j.matrix.name in (args.only or [j.matrix.name])]
    jobs = [job for job in jobs if job.setting in (args.setting or SETTINGS)]
    if not jobs:
        parser.error("no matrix has that name, or none suits those parts")

    build = args.build.resolve()
    output = build / "bench/results.csv"
    results: Results = load(output) if args.append and output.exists() else {}
    peers, begin, failures = describe_peers(build), time.monotonic(), 0
    print(peers)
    for number, job in enumerate(jobs, 1):
        print(f"[{number}/{len(jobs)}, {time.monotonic() - begin:.0f} s] {job.part}, {job.setting}: {job.matrix.name}")
        sys.stdout.flush()
        try:
            results[job.part, job.setting, job.matrix.name] = measure(job, build, args.mpiexec)
        except FileNotFoundError as error:
            print(f"  absent: {error.filename}")
        except RuntimeError as error:
            print(f"  failed: {error}")
            failures += 1
        save(results, output)
    print(report.write(results, peers, output.parent))
    print(f"The results, the report and the charts are in {output.parent}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
