"""Every benchmark of this group: python -m benchmarks.speed"""

from benchmarks.running import run_group

run_group("speed")
