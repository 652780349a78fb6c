"""The benchmark's tables, in Markdown. Unless a heading says otherwise, a figure is a peer's time over ours."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import chart
import model
import one_line
from applications import OURS
from results import Results, Run, geometric_mean, select

Column = Callable[[Run], float]
PRODUCT_PEERS = ("aij", "sell", "mkl", "mkl symmetric")
ONE_LEVEL, MULTIGRID = ("factor", "sor", "jacobi"), ("ml", "hypre", "hypre-nodal", "gamg")
BLOCKS = ("fieldsplit-hypre", "fieldsplit-hypre-jacobi", "fieldsplit-jacobi-hypre", "fieldsplit-gamg")
STOCK = ("factor", *MULTIGRID, *BLOCKS, "cholmod", "mumps", "mumps-cholesky")
MANY = 100  # right-hand sides
FAILURE = 0.1  # what a solve of ours counts as if it does not converge


def markdown(title: str, rows: list[list[str]]) -> str:
    rows = [[cell.replace("|", "\\|").replace("<", "&lt;") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in rows]
    lines.insert(1, ["-" * width for width in widths])
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def cell(value: float) -> str:
    return "-" if not math.isfinite(value) else f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def table(title: str, groups: dict[str, list[Run]], columns: dict[str, Column]) -> Iterator[str]:
    """Each group's runs, and then their geometric mean."""
    rows = [["matrix", *columns]]
    for name, runs in groups.items():
        rows += [[run.matrix, *(cell(column(run)) for column in columns.values())] for run in runs]
        if len(runs) > 1 and name:
            rows.append([f"**{name}**", *(cell(geometric_mean(map(column, runs))) for column in columns.values())])
    if len(rows) > 1:
        yield markdown(title, rows)


def over(ours: str, *peers: str) -> Column:
    """Where no peer converges there is no ratio, and the mean leaves the matrix out."""

    def lead(run: Run) -> float:
        failed = run.get(ours) == math.inf and not math.isnan(run.best(*peers))
        return FAILURE if failed else run.best(*peers) / run.get(ours)

    return lead


def ratio(first: tuple[str, str], second: tuple[str, str], scale: float = 1) -> Column:
    return lambda run: scale * run.get(*first) / (run.get(*second) or math.nan)


def value(candidate: str, metric: str = "seconds") -> Column:
    return lambda run: run.get(candidate, metric) if run.get(candidate) < math.inf else math.nan


def by_kind(runs: list[Run]) -> dict[str, list[Run]]:
    """Constant stencils stand apart, since they flatter the sharing of values."""
    groups: dict[str, list[Run]] = {"large": [], "constant stencils": [], "dense": [], "in cache": []}
    for run in runs:
        constant = run.get("miccsr", "memory") < 0.15 * run.get("matrix", "bytes")
        large = "dense" if run.get("dgemv") > 0 else "constant stencils" if constant else "large"
        groups[large if run.large else "in cache"].append(run)
    return groups


def by_method(runs: list[Run]) -> dict[str, list[Run]]:
    small = [run for run in runs if not run.large]
    groups = {"in cache, CG": [run for run in small if run.get("matrix", "cg")]}
    groups["in cache, GMRES"] = [run for run in small if not run.get("matrix", "cg")]
    return {"large": [run for run in runs if run.large], **groups}


def products(results: Results) -> Iterator[str]:
    def share(run: Run) -> float:
        return run.get("miccsr", "traffic") / run.get("miccsr") / (run.get("stream", "traffic") / run.get("stream"))

    groups = by_kind(select(results, "product"))
    speed = {"best peer": over("miccsr", *PRODUCT_PEERS), "aij": over("miccsr", "aij"), "sell": over("miccsr", "sell")}
    speed |= {"MKL": over("miccsr", "mkl", "mkl symmetric"), "dgemv": over("miccsr", "dgemv")}
    speed |= {"bytes a nonzero": ratio(("miccsr", "traffic"), ("matrix", "nonzeros")), "share of bandwidth": share}
    yield from table("Product, one core", groups, speed)
    costs: dict[str, Column] = {"extra memory / CSR": ratio(("miccsr", "memory"), ("matrix", "bytes"))}
    costs["packing, in aij products"] = lambda run: (run.get("pack") - run.get("miccsr")) / run.get("aij")
    costs["new values, likewise"] = lambda run: (run.get("refresh") - run.get("miccsr")) / run.get("aij again")
    costs["10 products from fresh"] = ratio(("aij", "seconds"), ("ten", "seconds"), 10)
    costs |= {"transpose / product": over("transpose", "miccsr"), "residual / product": over("residual", "miccsr")}
    costs["8 vectors"] = over("miccsr x 8", "aij x 8")
    yield from table("Packing, and the speed of other products", groups, costs)

    def on(setting: str, run: Run) -> Run:
        return results.get(("cores", setting, run.matrix), Run("", "", ""))

    def both_cores(setting: str) -> Column:
        return lambda r: (
            min(on(s, r).best(*PRODUCT_PEERS) for s in ("2 threads", "2 ranks")) / on(setting, r).get("miccsr")
        )

    cores = {"2 threads": both_cores("2 threads"), "2 ranks": both_cores("2 ranks")}
    yield from table("Product, over the best peer on two cores", by_kind(select(results, "cores", "2 threads")), cores)
    avx2 = {"best peer": over("miccsr avx2", *PRODUCT_PEERS), "our widest": over("miccsr avx2", "miccsr")}
    yield from table("Product under AVX2, with MKL held to it", by_kind(select(results, "avx2", "avx2")), avx2)


def solves(results: Results) -> Iterator[str]:
    def phase(run: Run, name: str) -> float:
        return run.get(name) - run.get(name, "set-up")

    def allowance(run: Run) -> float:
        return run.get("montecarlo", "memory") / (2 * run.get("matrix", "bytes") + 48 * run.get("matrix", "rows"))

    ours, runs = "montecarlo", select(results, "solve")
    columns = {"micauto: best one-level peer": over("micauto", *ONE_LEVEL)}
    columns |= {"montecarlo: the same": over(ours, *ONE_LEVEL), "our one level": over(ours, "one-level")}
    columns |= {"seconds": value(ours), "set-up": value(ours, "set-up")}
    columns |= {"iterations": value(ours, "iterations"), "of icc or ilu": value("factor", "iterations")}
    columns["second set-up / first"] = ratio((ours, "again"), (ours, "set-up"))
    columns["memory / (2 CSR + 6 vectors)"] = allowance
    yield from table("Time to solution, one core", by_method(runs), columns)
    smoother: dict[str, Column] = {"first solve": lambda run: phase(run, "gamg") / phase(run, "gamg-montecarlo")}
    smoother["later solves"] = ratio(("gamg", "later"), ("gamg-montecarlo", "later"))
    smoother |= {"with set-up": over("gamg-montecarlo", "gamg"), "iterations": value("gamg-montecarlo", "iterations")}
    smoother["of the defaults"] = value("gamg", "iterations")
    yield from table("GAMG with our matrix and smoother", {"large": select(results, "smoother")}, smoother)
    yield from table("Against Jacobi", by_method(select(results, "jacobi")), {"aij": over(ours, "jacobi")})
    threads = select(results, "parallel", "2 threads alone")
    yield from table("Two threads", by_method(threads), {"our one thread": over(ours, "one-thread")})
    sweep = {name: value(name) for name in (ours, "one-level", "factor", "hypre")}
    yield from table("Seconds by size", {"": select(results, "sweep")}, sweep)
    eigen = {"best one-level peer": over(ours, "icc", "jacobi"), "best multigrid peer": over(ours, *MULTIGRID)}
    eigen["iterations"] = value(ours, "iterations")
    yield from table("LOBPCG", {"all": select(results, "lobpcg")}, eigen | {"of icc": value("icc", "iterations")})
    walks = {"random": over("tasks", "random"), "walks": value("random", "effort"), "levels": value("tasks", "effort")}
    yield from table("Tasks against random walks, to an error of 2%", {"all": select(results, "walks")}, walks)


def factors(results: Results) -> Iterator[str]:
    def whole(run: Run) -> float:
        solve = results.get(("factor", "whole solve", run.matrix), Run("", "", ""))
        return over("our-factor", "their-factor")(solve) if solve.get("their-factor") < math.inf else math.nan

    columns = {"PETSc's": over("mic", "petsc"), "MKL's": over("mic", "mkl"), "a whole solve": whole}
    columns["packing, in solves"] = lambda r: (r.get("mic with set-up") - r.get("petsc with set-up")) / r.get("petsc")
    runs = select(results, "factor")
    groups = {"large": [run for run in runs if run.large], "in cache": [run for run in runs if not run.large]}
    yield from table("Triangular solves of ICC or ILU", groups, columns)


def krylov(results: Results) -> Iterator[str]:
    def lead(run: Run) -> float:
        """Where the limit has stopped both, that of an iteration."""
        metric = "an iteration" if run.best("our-jacobi", "fused-jacobi") == math.inf else "seconds"
        return run.get("our-jacobi", metric) / run.get("fused-jacobi", metric)

    def ranks(run: Run) -> float:
        return results.get(("parallel", "2 ranks", run.matrix), run).get("montecarlo") / run.get("fused")

    columns = {"cg or gmres": lead, "iterations": ratio(("fused-jacobi", "iterations"), ("our-jacobi", "iterations"))}
    yield from table("miccg and micgmres under Jacobi", by_method(select(results, "krylov")), columns)
    threads = {"our one thread": over("fused", "fused-one-thread"), "2 ranks with cg or gmres": ranks}
    yield from table(
        "The same under montecarlo, on two threads", {"all": select(results, "parallel", "2 threads")}, threads
    )


def meshes(results: Results) -> Iterator[str]:
    def later(run: Run) -> float:
        times = [run.get(peer, "later") for peer in MULTIGRID]
        return min((time for time in times if time > 0), default=math.nan) / run.get("montecarlo", "later")

    ours = "montecarlo"
    columns: dict[str, Column] = {"best multigrid peer": over(ours, *MULTIGRID), "a later solve": later}
    columns |= {"seconds": value(ours), "set-up": value(ours, "set-up"), "iterations": value(ours, "iterations")}
    yield from table("Against multigrid, two ranks", {"all": select(results, "parallel", "2 ranks")}, columns)
    columns |= {peer: over(ours, peer) for peer in (*MULTIGRID, "one-level")}
    columns |= {"gain of miccg or micgmres": over("fused", ours), "micauto over those": over("micauto", "fused")}
    columns["second set-up / first"] = ratio((ours, "again"), (ours, "set-up"))
    columns["peak memory / BoomerAMG's"] = ratio((ours, "peak"), ("hypre", "peak"))
    yield from table("Against multigrid, one core; a dash has lost", {"all": select(results, "mesh")}, columns)


def hard(results: Results) -> Iterator[str]:
    def memory(run: Run) -> float:
        peer = "fieldsplit-hypre" if run.get("fieldsplit-hypre", "peak") > 0 else "hypre"
        return ratio((ours, "peak"), (peer, "peak"))(run)

    def many(run: Run) -> float:
        times = [run.get(peer, "many") for peer in STOCK]
        return min((time for time in times if time > 0), default=math.nan) / run.get(ours, "many")

    ours = "micauto"
    columns: dict[str, Column] = {"best stock solver": over(ours, *STOCK), "its seconds": lambda run: run.best(*STOCK)}
    columns |= {"seconds": value(ours), "iterations": value(ours, "iterations")}
    yield from table("The hard suite, 2 ranks", {"all": select(results, "hard", "2 ranks")}, columns)
    columns |= {"peak memory / BoomerAMG's": memory, f"{MANY} right-hand sides, over a factor or multigrid": many}
    yield from table("The hard suite, 1 core", {"all": select(results, "hard")}, columns)


def oski(results: Results) -> Iterator[str]:
    fused = {f"{name}: {peer}": over(name, peer) for name in ("normal", "both") for peer in ("miccsr", "aij")}
    yield from table("Fused products, over two products", {"all": select(results, "fused")}, fused)
    order = {"product": over("auto", "never"), "solve": over("solve auto", "solve never")}
    order["packing's time / without"] = over("pack never", "pack auto")
    order["solve's time / in RCM order"] = over("solve rcm", "solve auto")
    yield from table("Reordering, over none", {"": select(results, "order")}, order)


def device(results: Results) -> Iterator[str]:
    columns: dict[str, Column] = {"copy, GB/s": lambda run: run.get("copy", "bandwidth") / 1e9}
    for name in ("product", "solve"):
        columns[name] = over(name, f"host {name}")
        columns[f"{name}: share of the copy's bandwidth"] = value(name, "share")
    columns["first solve, with set-up"] = ratio(("host solve", "first"), ("solve", "first"))
    columns |= {"iterations": value("solve", "iterations"), "the host's": value("host solve", "iterations")}
    yield from table("The device, over the host's cores", {"": select(results, "device", "all cores")}, columns)


def as_written(results: Results) -> Iterator[str]:
    rows = [["program", "its solver s", "ours", "gain", "its whole program s", "ours", "gain", "answers differ by"]]
    gains: dict[str, list[float]] = {}
    for run in (run for run in results.values() if run.part == "programs"):
        rows.append([f"{run.matrix}, {run.setting}"])
        for metric in ("seconds", "whole"):
            theirs, ours = run.get(one_line.OWN, metric), run.get(one_line.OURS, metric)
            rows[-1] += map(cell, (theirs, ours, theirs / ours))
        rows[-1].append(cell(run.get(one_line.OURS, "difference")))
        if run.matrix in one_line.SEVEN:
            gains.setdefault(run.setting, []).append(run.get(one_line.OWN) / run.get(one_line.OURS))
    for setting, each in gains.items():
        rows.append([f"mean of {len(each)}, {setting}", "", "", cell(geometric_mean(each)), "", "", "", ""])
    if len(rows) > 1:
        yield markdown("Programs as they are written, with the one line", rows)


def programs(results: Results) -> Iterator[str]:
    rows = [["program", "best stock solver", "its solver s", "ours", "gain", "its whole program s", "ours", "gain"]]
    for run in (run for run in results.values() if run.part == "applications"):
        stock = min((name for name, _ in run.values if name != OURS), key=run.get)
        rows.append([f"{run.matrix}, {run.setting}", stock])
        for metric in ("seconds", "whole"):
            theirs, ours = run.get(stock, metric), run.get(OURS, metric)
            rows[-1] += map(cell, (theirs, ours, theirs / ours))
    if len(rows) > 1:
        yield markdown("Unmodified programs", rows)


def the_rest(results: Results) -> Iterator[str]:
    square = {"PETSc": over("miccsr", "aij"), "better of GraphBLAS and MKL": over("miccsr", "graphblas", "mkl")}
    peak = {"peak memory / PETSc's": ratio(("miccsr", "peak"), ("aij", "peak"))}
    gram = {"AᵀA: PETSc's outer product": over("miccsr transposing", "aij outer product")}
    gram["AᵀA: its transposing"] = over("miccsr transposing", "aij transposing")
    gram["gain of RCM, with its cost"] = lambda r: r.get("miccsr") / (r.get("miccsr ordered") + r.get("ordering"))
    yield from table("A × A, one core", {"all": select(results, "spgemm")}, square | peak | gram)
    yield from table("A × A, two threads", {"all": select(results, "spgemm", "2 threads")}, square)
    galerkin = {"first use": over("miccsr", "aij"), "reuse": over("miccsr again", "aij again")}
    settings = {setting: select(results, "galerkin", setting) for setting in ("1 core", "2 ranks")}
    yield from table("PᵀAP", settings, galerkin | peak)
    gamg = {"aij": over("our-gamg", "their-gamg"), "set-up": ratio(("their-gamg", "set-up"), ("our-gamg", "set-up"))}
    gamg["peak memory / aij's"] = ratio(("our-gamg", "peak"), ("their-gamg", "peak"))
    yield from table("GAMG on miccsr, two ranks", {"all": select(results, "gamg", "2 ranks")}, gamg)
    hpcg = {"multicolor": over("multicolor", "aij"), "miccsr with AIJ's SOR": over("miccsr", "aij")}
    hpcg |= {"iterations": value("multicolor", "iterations"), "of aij": value("aij", "iterations")}
    yield from table("HPCG's problem", {"": select(results, "hpcg")}, hpcg)
    balance = {f"imbalance {name}": value(name, "imbalance") for name in ("by rows", "by nonzeros")}
    balance["gain"] = over("by nonzeros", "by rows")
    yield from table("Balancing two ranks", {"": select(results, "balance", "2 ranks")}, balance)
    growth = {
        f"{name}: {metric}": ratio((f"{name} x 10", metric), (name, metric))
        for name in ("pack", "pruned", "multilevel")
        for metric in ("seconds", "peak")
    }
    yield from table("Growth with ten times the rows", {"": select(results, "growth")}, growth)
    reader = {"CHOLMOD": over("petscmic", "cholmod")}
    reader["ns a byte of CSR"] = ratio(("petscmic", "seconds"), ("matrix", "bytes"), 1e9)
    yield from table("Reading Matrix Market text", {"": select(results, "reader")}, reader)


def models(results: Results) -> Iterator[str]:
    runs = by_kind(select(results, "product"))["in cache"]
    if len(runs) >= 8:
        fits = [
            ("equation 4.4, format rows", model.fit_thesis, "rows"),
            ("ours, format auto", model.fit_ours, "miccsr"),
        ]
        errors = [[name, f"{model.median_error(runs, fit, timed):.0%}"] for name, fit, timed in fits]
        yield markdown("Models of the product", [["model", "median error on a matrix left out"], *errors])
    if machine := model.calibrate(results):
        rows = [["matrix", "cores", *model.SOLVERS]]
        for setting, ranks, threads in (("1 core", 1, 1), ("2 threads", 1, 2), ("2 ranks", 2, 1)):
            for run in select(results, "model", setting):
                rows.append([run.matrix, setting])
                for name, (levels, method) in model.SOLVERS.items():
                    predicted = machine.predict(run.get("matrix", "rows"), ranks, threads, levels, 2, method)
                    rows[-1].append(cell(predicted / model.per_iteration(run, name)))
        yield markdown("A CG iteration: predicted over measured", rows)
        projected = model.projection(machine, 1e9, 2, [1, 16, 256, 4096])
        yield markdown("A projection, not a measurement: 10⁹ rows on such nodes", projected)


def messages(results: Results) -> Iterator[str]:
    names = ("messages", "bytes", "waits", "collectives", "all-to-alls")
    runs = [run for run in results.values() if run.part == "messages"]
    for phase in ("set-up", "application", "solve"):
        rows = [["matrix", "candidate", *names, "iterations", "peak MB"]]
        for run in runs:
            for name in (name for name, metric in run.values if metric == "peak"):
                figures = [*(run.get(name, f"{phase} {count}") for count in names), run.get(name, "iterations")]
                rows.append([f"{run.matrix}, {run.setting}", name, *map(cell, [*figures, run.get(name, "peak") / 1e6])])
        if runs:
            yield markdown(f"The busiest rank's counts: {phase}", rows)


def chart_rows(groups: dict[str, list[Run]], columns: list[Column]) -> list[tuple[str, list[float]]]:
    """A large matrix has its own bars, and the small ones share their mean's."""
    rows = []
    for name, runs in groups.items():
        if len(runs) > 1 and not runs[0].large:
            rows.append((f"{len(runs)} {name}", [geometric_mean(map(column, runs)) for column in columns]))
        else:
            rows += [(run.matrix, [column(run) for column in columns]) for run in runs]
    return rows


def write(results: Results, peers: str, folder: Path) -> str:
    sections = [products, solves, factors, krylov, meshes, hard, as_written, programs, oski, the_rest, messages]
    sections += [device, models]
    text = "\n".join([peers + "\n", *(text for section in sections for text in section(results))])
    (folder / "report.md").write_text(text, encoding="utf-8", errors="replace")
    rows = chart_rows(by_kind(select(results, "product")), [over("miccsr", *PRODUCT_PEERS), over("miccsr", "aij")])
    series = ["over the best of aij, sell and MKL", "over aij"]
    (folder / "product.svg").write_text(chart.bars("Speed of MatMult on one core", series, rows), encoding="utf-8")
    rows = chart_rows({"": select(results, "mesh")}, [over("montecarlo", *MULTIGRID)])
    series = ["over the best of gamg, ml and BoomerAMG"]
    (folder / "solve.svg").write_text(chart.bars("Speed to solution on one core", series, rows), encoding="utf-8")
    return text
