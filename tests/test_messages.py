"""What the busiest rank asks of MPI, as its profiling interface counts it. No clock is read."""

from harness import BUILD, run


def count(ranks, *options):
    output = run(BUILD / "bench/messages", "-build_twosided", "ibarrier", *options, ranks=ranks)
    rows = [line.split("\t") for line in output.splitlines() if line.count("\t") == 2]
    return {(candidate, metric): float(value) for candidate, metric, value in rows}


def test_a_cycle_on_sixteen_ranks():
    counts = count(16, "-n", 100, "-candidates", "montecarlo")
    assert counts["montecarlo", "set-up messages"] > 0
    assert counts["montecarlo", "set-up all-to-alls"] == 0
    assert 0 < counts["montecarlo", "application waits"] <= 90
    assert counts["montecarlo", "application collectives"] == 0


def test_a_deep_halo_spares_waits():
    counts = count(4, "-n", 40, "-candidates", "depth-1,depth-4")
    assert 0 < 3 * counts["depth-4", "application waits"] <= counts["depth-1", "application waits"]
