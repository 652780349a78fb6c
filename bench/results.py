"""The benchmark's measurements, and their CSV file."""

import csv
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

OUT_OF_CACHE = 3e7  # bytes of CSR from which a matrix counts as large
FORMULA = ("=", "+", "-", "@", "\t", "\r", "'")  # a spreadsheet would run a cell that starts so


@dataclass
class Run:
    """One launch of one program."""

    part: str
    setting: str
    matrix: str
    values: dict[tuple[str, str], float] = field(default_factory=dict)

    def get(self, candidate: str, metric: str = "seconds") -> float:
        return self.values.get((candidate, metric), math.nan)

    def best(self, *candidates: str) -> float:
        """The least time among the candidates that ran."""
        return min((self.get(name) for name in candidates if not math.isnan(self.get(name))), default=math.nan)

    @property
    def large(self) -> bool:
        return self.get("matrix", "bytes") > OUT_OF_CACHE


Results = dict[tuple[str, str, str], Run]


def select(results: Results, part: str, setting: str = "1 core") -> list[Run]:
    return [run for run in results.values() if (run.part, run.setting) == (part, setting)]


def geometric_mean(values: Iterable[float]) -> float:
    logs = [math.log(value) for value in values if 0 < value < math.inf]
    return math.exp(sum(logs) / len(logs)) if logs else math.nan


def save(results: Results, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(["part", "setting", "matrix", "candidate", "metric", "value"])
        for run in results.values():
            name = "'" + run.matrix if run.matrix.startswith(FORMULA) else run.matrix
            writer.writerows([run.part, run.setting, name, *key, value] for key, value in run.values.items())


def load(path: Path) -> Results:
    results: Results = {}
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            key = (row["part"], row["setting"], row["matrix"].removeprefix("'"))
            results.setdefault(key, Run(*key)).values[row["candidate"], row["metric"]] = float(row["value"])
    return results
