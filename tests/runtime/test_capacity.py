"""Memory limits, from invented control groups and a real ulimit."""

import psutil
import pytest

from snapexposure.runtime import capacity
from snapexposure.runtime.errors import DataError

VERSION_2 = {
    "own": "0::/job/step",
    "job/step/memory.max": "max",
    "job/step/memory.current": "5",
    "job/memory.max": "9000",
    "job/memory.current": "8000",
    "job/memory.stat": "anon 7000\nactive_file 200\ninactive_file 300",
}
VERSION_1 = {
    "own": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a",  # A container sees its group as the root.
    "memory/memory.limit_in_bytes": "9000",
    "memory/memory.usage_in_bytes": "8000",
    "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 500",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_a_containers_limit_counts_and_its_file_cache_is_free(files, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(capacity, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(capacity, "_CGROUP_ROOT", tmp_path)
    capacity.require_memory(1500, what="This", way_out="")
    with pytest.raises(DataError, match=r"container's or job's limit\. Ask for more"):
        capacity.require_memory(1501, what="This", way_out="Ask for more.")


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux enforces these limits")
@pytest.mark.parametrize(("name", "use"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_ulimit_counts(name, use):
    process, kind = psutil.Process(), getattr(psutil, name)
    before = process.rlimit(kind)
    process.rlimit(kind, (getattr(process.memory_info(), use) + 200_000_000, before[1]))
    try:
        capacity.require_memory(120_000_000, what="This", way_out="")
        with pytest.raises(DataError, match="within ulimit"):
            capacity.require_memory(280_000_000, what="This", way_out="")
        with pytest.raises(DataError, match="within ulimit"):
            capacity.require_room(280_000_000, untouched=True)
    finally:
        process.rlimit(kind, before)


def test_untouched_memory_is_not_charged_to_the_machine(monkeypatch):
    monkeypatch.setattr(capacity, "_tightest_room", lambda: (10, ""))
    capacity.require_room(11, untouched=True)
    with pytest.raises(DataError, match="Use find_usage"):
        capacity.require_room(11)
