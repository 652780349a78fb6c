"""What the other tests rely on."""

import pytest
from harness import run


@pytest.mark.core
def test_the_lines_of_ranks_arrive_whole():
    assert run("sh", "-c", "printf 'one '; sleep 0.3; echo line", ranks=2).count("one line\n") == 2
