import pytest
from harness import SUITE


def pytest_collection_modifyitems(items):
    if SUITE not in ("core", "all", "long"):
        raise pytest.UsageError(f"SUITE is core, all or long, not {SUITE}")
    if SUITE == "core":
        items[:] = [item for item in items if item.get_closest_marker("core")]
    elif SUITE == "all":
        items[:] = [item for item in items if not item.get_closest_marker("long")]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
