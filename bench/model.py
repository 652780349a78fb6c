"""Performance models. Given a results.csv with the part `model`, advises on ranks, threads and levels."""

import argparse
import itertools
import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from results import Results, Run, geometric_mean, load, select

Fit = Callable[[list[Run]], Callable[[Run], float]]

CG_STREAMS = 14  # vectors read or written by the dots, the norm and the updates of an iteration, which have no threads
REDUCTIONS = 3
OVERSHOOT = 1.3  # products with levels over those of Jacobi, on diffusion problems


def fit_shape(runs: list[Run], candidate: str, shapes: list[Callable[[Run], float]]) -> Callable[[Run], float]:
    """The shape, times its best constant, with the least squared error in the logarithm of the time."""

    def spread(shape: Callable[[Run], float]) -> float:
        logs = [math.log(run.get(candidate) / shape(run)) for run in runs]
        return sum(value**2 for value in logs) - sum(logs) ** 2 / len(logs)

    best = min(shapes, key=spread)
    constant = geometric_mean(run.get(candidate) / best(run) for run in runs)
    return lambda run: constant * best(run)


def fit_thesis(runs: list[Run]) -> Callable[[Run], float]:
    """Equation 4.4 for the rows format: speed = alpha (1 - exp(-entries a row / e1)) exp(-gaps a row / e2)."""

    def shape(e1: float, e2: float) -> Callable[[Run], float]:
        def time(run: Run) -> float:
            entries, gaps = run.get("matrix", "nonzeros"), run.get("matrix", "gaps")
            return entries / -math.expm1(-entries / run.get("matrix", "rows") / e1) * math.exp(gaps / e2)

        return time

    grid = itertools.product((1.3**k for k in range(20)), (10 * 1.6**k for k in range(16)))
    return fit_shape(runs, "rows", [shape(e1, e2) for e1, e2 in grid])


def fit_ours(runs: list[Run]) -> Callable[[Run], float]:
    """The model that picks the formats: cycles in cache plus a price for each byte, with the clock and price fitted."""

    def shape(price: float) -> Callable[[Run], float]:
        return lambda run: run.get("miccsr", "cycles") + price * run.get("miccsr", "traffic")

    return fit_shape(runs, "miccsr", [shape(0.01 * 1.2**k) for k in range(30)])


def median_error(runs: list[Run], fit: Fit, candidate: str) -> float:
    """Each matrix is predicted by a fit to all the others."""
    return statistics.median(abs(fit([r for r in runs if r is not run])(run) / run.get(candidate) - 1) for run in runs)


@dataclass
class Machine:
    """Seconds for each row on one core, and the network's latency and bandwidth."""

    product: float
    level: float
    bandwidth: float  # bytes a second that one core draws from memory
    node_bandwidth: float
    latency: float
    network: float

    def predict(self, rows: float, ranks: int, threads: int, levels: int, cores_of_node: int) -> float:
        """Seconds for a CG iteration on a cube that is cut into cubes."""
        local, halo = rows / ranks, 6 * (rows / ranks) ** (2 / 3)
        crowding = max(1.0, min(ranks * threads, cores_of_node) * self.bandwidth / self.node_bandwidth)
        vectors = 8 * CG_STREAMS / min(self.bandwidth, self.node_bandwidth / min(ranks, cores_of_node // threads))
        work = local * (vectors + (self.product * crowding + levels * self.level) / threads)
        exchange = 0 if ranks == 1 else min(6, ranks - 1) * (self.latency + 8 * halo / 6 / self.network)
        return float(work + (levels + 1) * exchange + REDUCTIONS * math.log2(ranks) * self.latency)


def per_iteration(run: Run, levels: int) -> float:
    return run.get(f"{levels} levels") / run.get("matrix", "iterations")


def calibrate(results: Results) -> Machine | None:
    """From the first run on one core, and from the vector update and the messages on two ranks."""
    if not select(results, "model") or not select(results, "model", "2 ranks"):
        return None
    one, two = select(results, "model")[0], select(results, "model", "2 ranks")[0]
    rows = one.get("matrix", "rows")
    bandwidth, node_bandwidth = (run.get("axpy", "traffic") / run.get("axpy") for run in (one, two))
    product = one.get("miccsr", "traffic") / rows / bandwidth
    level = (per_iteration(one, 16) - per_iteration(one, 0)) / 16 / rows
    network = two.get("message", "traffic") / (two.get("message") - two.get("latency"))
    return Machine(product, level, bandwidth, node_bandwidth, two.get("latency"), network)


def advise(machine: Machine, rows: float, nodes: int, cores: int) -> tuple[float, int, int, int]:
    """The least time for the work of one Jacobi iteration, with its ranks a node, threads and levels."""

    def cost(ranks: int, levels: int) -> float:
        time = machine.predict(rows, nodes * ranks, cores // ranks, levels, cores)
        return time / (levels + 1) * (OVERSHOOT if levels else 1) * (1 + levels / math.pow(rows, 1 / 3) / 2)

    divisors = [ranks for ranks in range(1, cores + 1) if cores % ranks == 0]
    return min((cost(ranks, m), ranks, cores // ranks, m) for ranks in divisors for m in range(0, 41, 2))


def projection(machine: Machine, rows: float, cores: int, nodes: list[int]) -> list[list[str]]:
    base = advise(machine, rows, 1, cores)[0]
    table = [["nodes", "ranks a node", "threads", "levels", "speed-up", "efficiency"]]
    for count in nodes:
        time, *choice = advise(machine, rows, count, cores)
        table.append([str(count), *map(str, choice), f"{base / time:.0f}", f"{base / time / count:.2f}"])
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--rows", type=float, default=1e9)
    parser.add_argument("--cores", type=int, default=2, help="of a node")
    parser.add_argument("--nodes", type=int, nargs="+", default=[1, 16, 256, 4096])
    parser.add_argument("--latency", type=float, help="seconds, in place of that measured inside one node")
    parser.add_argument("--network", type=float, help="bytes a second, likewise")
    parser.add_argument("--node-bandwidth", type=float, help="bytes a second, in place of that of two cores")
    args = parser.parse_args()
    machine = calibrate(load(args.results)) if args.results.is_file() else None
    if machine is None:
        parser.error(f"{args.results} lacks the part `model`; run `make bench PARTS=model`")
    if min(args.rows, args.cores, *args.nodes) < 1:
        parser.error("rows, cores and nodes must be at least 1")
    for name in ("latency", "network", "node_bandwidth"):
        setattr(machine, name, getattr(args, name) or getattr(machine, name))
    print("A projection, not a measurement:")
    for row in projection(machine, args.rows, args.cores, args.nodes):
        print("".join(f"{cell:>14}" for cell in row))


if __name__ == "__main__":
    main()
