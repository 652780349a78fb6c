"""Performance models. Given a results.csv with the part `model`, advises on ranks, threads and levels.

With the part `messages` too, it projects the cycle to many ranks.
"""

import argparse
import itertools
import math
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from results import Results, Run, geometric_mean, load, select

Fit = Callable[[list[Run]], Callable[[Run], float]]

# Beside the product: the vectors that an iteration reads or writes, and its reductions. Only miccg's have threads.
STREAMS, REDUCTIONS = {"cg": 14, "miccg": 10}, {"cg": 3, "miccg": 2}
# Passes over a grid in one visit, each with a halo: smoothing down and up, the residuals, and the two transfers
FINE_PASSES, COARSE_PASSES = 8, 6.5
SHRINKAGE, DOUBLINGS, LEAST_SHARE, LAST_GRID = 8, 4, 4000, 100
WAITS_OF_EXCHANGE = 2  # PetscSF waits for its sends and for its receives
LAYOUTS = 6  # that a grid's set-up makes, each by gathering 4 bytes from every rank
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


def grids(rows: float, ranks: int) -> Iterator[tuple[float, int, float]]:
    """The rows and ranks of each, and the passes over it in a cycle."""
    yield rows, ranks, FINE_PASSES
    passes = COARSE_PASSES
    while (rows := rows / SHRINKAGE) > LAST_GRID:
        passes *= 2 if rows / LEAST_SHARE < 2 * SHRINKAGE**DOUBLINGS else 1
        ranks = math.ceil(ranks / (ranks // max(1, min(ranks, int(rows / LEAST_SHARE)))))
        yield rows, ranks, passes


@dataclass
class Counts:
    """What the busiest rank was counted to do on cubes that are cut into boxes, beside what grids() expects."""

    exchanges: float  # of a cycle, for each pass over a grid that spans ranks
    neighbours: float  # of an exchange
    set_up_waits: float  # these two for each such grid
    set_up_collectives: float


def count(results: Results) -> Counts | None:
    """From the run on most ranks."""
    runs = [run for run in results.values() if run.part == "messages" and "boxes" in run.matrix]
    if not runs:
        return None
    run = max(runs, key=lambda run: run.get("matrix", "ranks"))
    shared = [
        passes for _, ranks, passes in grids(run.get("matrix", "rows"), int(run.get("matrix", "ranks"))) if ranks > 1
    ]
    exchanges = run.get("montecarlo", "application waits") / WAITS_OF_EXCHANGE
    set_up = (run.get("montecarlo", f"set-up {name}") / len(shared) for name in ("waits", "collectives"))
    return Counts(exchanges / sum(shared), run.get("montecarlo", "application messages") / exchanges, *set_up)


@dataclass
class Machine:
    """Seconds for each row on one core, and the network's latency and bandwidth."""

    product: float
    level: float
    bandwidth: float  # bytes a second that one core draws from memory
    node_bandwidth: float
    latency: float
    network: float

    def exchange(self, rows: float, ranks: int) -> float:
        """Seconds for a halo on a cube that is cut into cubes."""
        return float(min(6, ranks - 1) * (self.latency + 8 * (rows / ranks) ** (2 / 3) / self.network))

    def levels(self, rows: float, ranks: int, threads: int, count: float) -> float:
        return count * (rows / ranks * self.level / threads + self.exchange(rows, ranks))

    def cycle(self, rows: float, ranks: int, threads: int) -> float:
        return sum(self.levels(size, owners, threads, passes) for size, owners, passes in grids(rows, ranks))

    def predict(self, rows: float, ranks: int, threads: int, levels: int | None, cores: int, method: str) -> float:
        """Seconds for an iteration with so many levels, or with the cycle, on nodes with so many cores."""
        streaming = threads if method == "miccg" else 1
        bandwidth = min(self.bandwidth * streaming, self.node_bandwidth / min(ranks, cores // threads))
        crowding = max(1.0, min(ranks * threads, cores) * self.bandwidth / self.node_bandwidth)
        work = rows / ranks * (8 * STREAMS[method] / bandwidth + self.product * crowding / threads)
        waits = self.exchange(rows, ranks) + REDUCTIONS[method] * math.log2(ranks) * self.latency
        inside = self.cycle(rows, ranks, threads) if levels is None else self.levels(rows, ranks, threads, levels)
        return work + waits + inside


# What iteration.c times: the levels, or None for the cycle, and the method
TIMED = {"0 levels": (0, "cg"), "4 levels": (4, "cg"), "16 levels": (16, "cg"), "fused": (0, "miccg")}
SOLVERS: dict[str, tuple[int | None, str]] = {**TIMED, "cycle": (None, "cg"), "fused cycle": (None, "miccg")}


def per_iteration(run: Run, solver: str) -> float:
    return run.get(solver) / run.get("matrix", "iterations")


def calibrate(results: Results) -> Machine | None:
    """From the first run on one core, and from the vector update and the messages on two ranks."""
    if not select(results, "model") or not select(results, "model", "2 ranks"):
        return None
    one, two = select(results, "model")[0], select(results, "model", "2 ranks")[0]
    rows = one.get("matrix", "rows")
    bandwidth, node_bandwidth = (run.get("axpy", "traffic") / run.get("axpy") for run in (one, two))
    product = one.get("miccsr", "traffic") / rows / bandwidth
    level = (per_iteration(one, "16 levels") - per_iteration(one, "0 levels")) / 16 / rows
    network = two.get("message", "traffic") / (two.get("message") - two.get("latency"))
    return Machine(product, level, bandwidth, node_bandwidth, two.get("latency"), network)


def advise(machine: Machine, rows: float, nodes: int, cores: int) -> tuple[float, int, int, int]:
    """The least time for the work of one Jacobi iteration, with its ranks a node, threads and levels."""

    def cost(ranks: int, levels: int) -> float:
        time = machine.predict(rows, nodes * ranks, cores // ranks, levels, cores, "miccg")
        return time / (levels + 1) * (OVERSHOOT if levels else 1) * (1 + levels / math.pow(rows, 1 / 3) / 2)

    divisors = [ranks for ranks in range(1, cores + 1) if cores % ranks == 0]
    return min((cost(ranks, m), ranks, cores // ranks, m) for ranks in divisors for m in range(0, 41, 2))


def projection(machine: Machine, rows: float, cores: int, nodes: list[int]) -> list[list[str]]:
    """For one level, its best setting. For the cycle, the best share of ranks and threads under each method."""

    def cycle(count: int, method: str) -> float:
        shares = (ranks for ranks in range(1, cores + 1) if cores % ranks == 0)
        return min(machine.predict(rows, count * ranks, cores // ranks, None, cores, method) for ranks in shares)

    base = advise(machine, rows, 1, cores)[0]
    table = [["nodes", "ranks a node", "threads", "levels", "speed-up", "of the cycle", "miccg's gain"]]
    for count in nodes:
        time, *choice = advise(machine, rows, count, cores)
        gains = (base / time, cycle(1, "miccg") / cycle(count, "miccg"))
        saved = cycle(count, "cg") / cycle(count, "miccg")
        table.append([str(count), *map(str, choice), *(f"{gain:.0f}" for gain in gains), f"{saved:.2f}"])
    return table


def many_ranks(machine: Machine, counts: Counts, sizes: list[tuple[float, int]]) -> list[list[str]]:
    """For so many rows on each of so many ranks. No message is taken to overlap another, or any arithmetic."""
    table = [["rows a rank", "ranks", "cycle's waits", "arithmetic ms", "messages ms", "in set-up, ms"]]
    for each, ranks in sizes:
        exchanges = arithmetic = messages = set_up = 0.0
        for rows, owners, passes in grids(each * ranks, ranks):
            arithmetic += passes * rows / owners * machine.level
            if owners == 1:
                continue
            exchange = counts.neighbours * machine.latency + 8 * 6 * (rows / owners) ** (2 / 3) / machine.network
            exchanges += counts.exchanges * passes
            messages += counts.exchanges * passes * exchange
            set_up += counts.set_up_waits / WAITS_OF_EXCHANGE * exchange + LAYOUTS * 4 * owners / machine.network
            set_up += counts.set_up_collectives * math.log2(owners) * machine.latency
        times = (f"{1e3 * seconds:.2g}" for seconds in (arithmetic, messages, set_up))
        table.append([f"{each:.0f}", str(ranks), f"{WAITS_OF_EXCHANGE * exchanges:.0f}", *times])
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
    results = load(args.results) if args.results.is_file() else {}
    machine, counts = calibrate(results), count(results)
    if machine is None:
        parser.error(f"{args.results} lacks the part `model`; run `make bench PARTS=model`")
    if min(args.rows, args.cores, *args.nodes) < 1:
        parser.error("rows, cores and nodes must be at least 1")
    for name in ("latency", "network", "node_bandwidth"):
        setattr(machine, name, getattr(args, name) or getattr(machine, name))
    print("A projection, not a measurement:")
    rows = projection(machine, args.rows, args.cores, args.nodes)
    if counts:
        rows += [[], *many_ranks(machine, counts, list(itertools.product((1e4, 1e5), (1000, 100000))))]
    for row in rows:
        print("".join(f"{cell:>14}" for cell in row))


if __name__ == "__main__":
    main()
