"""Running every benchmark of a group, each in a process of its own."""

import subprocess
import sys
from pathlib import Path


def run_group(group):
    """Exits with the names of those that failed or missed a limit."""
    failed = []
    for path in sorted((Path(__file__).parent / group).glob("[a-z]*.py")):
        if '__name__ == "__main__"' in path.read_text("utf-8") and not path.stem.endswith("_jobs"):
            module = f"benchmarks.{group}.{path.stem}"
            print(f"\n== python -m {module}", flush=True)
            if subprocess.run([sys.executable, "-m", module], check=False).returncode:
                failed.append(module)
    sys.exit(f"Failed, or missed a limit: {', '.join(failed)}" if failed else 0)
