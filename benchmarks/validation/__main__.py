"""Every benchmark of this group: python -m benchmarks.validation"""

from benchmarks.running import run_group

run_group("validation")
