"""Finding the real logs, which are not part of the project; docs/data.md lists them."""

import os
from pathlib import Path


def real_log(name):
    """The file's path in SNAPEXPOSURE_DATA; or None, with a message, if it is not there."""
    folder = os.environ.get("SNAPEXPOSURE_DATA")
    if folder and (Path(folder) / name).exists():
        return Path(folder) / name
    print(f"Skipping {name}: set SNAPEXPOSURE_DATA to a folder that holds it.")
    return None
