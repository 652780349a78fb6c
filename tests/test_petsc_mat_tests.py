"""PETSc's own src/mat/tests, with the arguments that their test blocks give, under aij and under miccsr."""

import re
import shlex
import subprocess
from collections import Counter

import pytest
from blocks import cases_of
from harness import BUILD, PLUGIN, compile_plain, examples_of, run
from test_tutorials import assert_same_to_rounding


def runs_of(source):
    """The ranks and arguments of the simple tests in a source's test block."""
    found = []
    for ranks, words in cases_of(source):
        arguments = re.sub(r"-mat_type \S+", "", shlex.join(words))
        if "$" not in arguments and "-info" not in arguments:  # data files that we lack; addresses in the output
            found.append((min(3, ranks), arguments))
    return list(dict(reversed(found)).items())


def compare(program, ranks, arguments):
    def launch(kind):
        options = [*shlex.split(arguments), *PLUGIN, "-mat_type", kind, "-options_left"]
        done = run(program, *options, ranks=ranks, ok=None, timeout=60)
        return done, done.stdout.partition("#PETSc Option Table")[0]

    try:
        stock, wanted = launch("aij")
    except subprocess.TimeoutExpired:
        return "fails with aij"
    if stock.returncode:
        return "fails with aij"
    if "name:-mat_type" in stock.stdout:
        return "ignores -mat_type"
    ours, got = launch("miccsr")
    try:
        assert not ours.returncode
        assert_same_to_rounding(got, wanted)
    except AssertionError:
        return "differs"
    return "same"


@pytest.mark.long
def test_petsc_mat_tests(capsys):
    verdicts = {}
    for source in sorted((examples_of("petsc") / "examples/src/mat/tests").glob("ex*.c")):
        code = source.read_text(errors="replace").partition("/*TEST")[0]
        if not re.search("MatSetFromOptions|mat_type", code) or re.search("SOCKET|ViewerSocket", code):
            continue
        try:
            program = compile_plain(source, BUILD / "mat-tests" / source.stem)
        except AssertionError:
            continue
        for ranks, arguments in runs_of(source):
            verdicts[source.stem, ranks, arguments] = compare(program, ranks, arguments)
    counts = Counter(verdicts.values())
    with capsys.disabled():
        print(dict(counts))
    assert counts["same"] > 50
    assert [case for case, verdict in verdicts.items() if verdict == "differs"] == []
