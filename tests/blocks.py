"""Reads the block of tests that ends each of PETSc's and SLEPc's examples."""

import re
import shlex

LOOP = re.compile(r"\{\{ *(\S+?)(?: [^}]*)?\}[a-z ]*\}")


def cases_of(source):
    """The ranks and the arguments of each test, with those of its set, and with the first value of any loop."""
    block = source.read_text(errors="replace").partition("/*TEST")[2].partition("TEST*/")[0]
    cases, open_ = [], []
    for indent, key, value in re.findall(r"^!?( *)(\w+):(.*)", re.sub(r"\\\n", " ", block), re.M):
        if key in ("test", "testset", "build"):
            open_ = [outer for outer in open_ if outer["indent"] < len(indent)]
            for outer in open_:
                outer["has tests"] = True
            open_.append({"indent": len(indent), "kind": key, "args": "", "outer": open_[-1] if open_ else {}})
            cases.append(open_[-1])
        elif owners := [case for case in open_ if case["indent"] < len(indent)]:
            value = LOOP.sub(r"\1", value.partition(" #")[0])
            owners[-1][key] = f"{owners[-1].get(key, '')} {value}"
    found = []
    for case in cases:
        if case["kind"] != "build" and "has tests" not in case and "TODO" not in {**case["outer"], **case}:
            ranks = int({"nsize": "1", **case["outer"], **case}["nsize"].split()[0])
            found.append((ranks, shlex.split(f"{case['outer'].get('args', '')} {case['args']}")))
    return found
