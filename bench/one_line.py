"""Programs as they are written, with and without -petscmic_all."""

import math
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import applications
from results import Run

SEVEN = ("conduction", "membrane", "duct", "bending", "vibration", "stirring", "separation")
MAGNET = "getdp magnet"
TINY = {
    "tiny, one solver": "",
    "tiny, one LU": "-direct",
    "tiny, each anew": "-anew",
    "tiny, each LU anew": "-direct -anew",
}
OWN, OURS = "as written", "one line"
ROUNDS, TINY_ROUNDS = 3, 15


def programs() -> Iterator[tuple[str, str]]:
    """Each with its setting."""
    yield from ((name, setting) for setting in ("1 core", "2 ranks") for name in SEVEN)
    yield from ((name, "1 core") for name in (MAGNET, *TINY))


def command_of(name: str, build: Path) -> list[str]:
    if name in SEVEN:
        return [sys.executable, str(Path(__file__).resolve().with_name("programs.py")), name]
    if name == MAGNET:
        return "getdp demos/magnet.pro -solve Magnetostatics_a".split()
    return [str(build / "bench/steps"), *TINY[name].split()]


def answer_of(name: str, output: str, folder: Path) -> list[float]:
    if name == MAGNET:
        solution = (folder / "demos/magnet.res").read_text().partition("$Solution")[2].partition("$EndSolution")[0]
        return [float(line.split()[0]) for line in solution.splitlines()[2:]]
    return [float(number) for line in re.findall(r"^answer (.*)", output, re.M) for number in line.split()]


def difference(name: str, ours: list[float], own: list[float]) -> float:
    """Of each figure that a program prints, or of GetDP's whole solution."""
    if name == MAGNET:
        return math.dist(ours, own) / math.hypot(*own)
    return max((abs(a - b) / abs(b) for a, b in zip(ours, own, strict=True)), default=math.nan)


def measure(run: Run, build: Path, launcher: list[str], env: dict[str, str]) -> Run:
    """GetDP does not time itself, so there the summary does. As written, the others do not even load the library."""
    name, folder = run.matrix, build / "bench/applications"
    folder.mkdir(parents=True, exist_ok=True)
    options = {OWN: "", OURS: f"-options_file {shlex.quote(str(build / 'petsc-plugin-all.conf'))}"}
    if name == MAGNET:
        applications.prepare_magnet(folder)
        options = {
            OWN: f"{options[OURS]} -petscmic_all 0 -petscmic_summary",
            OURS: f"{options[OURS]} -petscmic_summary",
        }
    answers = {}
    for candidate in [OWN, OURS] * (TINY_ROUNDS if name in TINY else ROUNDS):
        command, variables = [*launcher, *command_of(name, build)], {**env, "PETSC_OPTIONS": options[candidate]}
        begin = time.monotonic()
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        whole = time.monotonic() - begin
        if done.returncode:
            raise RuntimeError(f"{candidate}: {done.stderr.strip()[-200:]}")
        seconds = float(re.findall(r"^(?:seconds|  solvers took) (\S+)", done.stdout, re.M)[0])
        for metric, value in (("seconds", seconds), ("whole", whole)):
            run.values[candidate, metric] = min(value, run.values.get((candidate, metric), math.inf))
        answers[candidate] = answer_of(name, done.stdout, folder)
    run.values[OURS, "difference"] = difference(name, answers[OURS], answers[OWN])
    return run
