"""Three commands on Yelp's shape, beside the script that a researcher would write by hand.

    python -m benchmarks.speed.yelp [--scale 1] [--only NAME ...] [FOLDER]

``FOLDER`` is one that ``benchmarks.yelp_shape`` wrote. Each job runs in a new process, from the
JSON lines. The script needs pyfixest, and so Python 3.10 or later.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import in_new_process
from benchmarks.yelp_shape import write_yelp

BY_HAND = """
import sys, polars as pl, pyfixest
rating, user, page = pl.col("stars"), "user_id", "business_id"
log = pl.scan_ndjson(sys.argv[1]).select(user, page, "stars", pl.col("date").str.to_datetime())
log = log.collect(engine="streaming").sort(page, "date")
log = log.with_columns(excess=rating - rating.mean().over(page))
log = log.with_columns(habit=(pl.sum("excess").over(user) - pl.col("excess")) / (pl.len().over(user) + 2))
def before(column):
    return pl.col(column).ewm_mean(alpha=0.632).shift().over(page)
after = pl.col("habit").reverse().ewm_mean(alpha=0.632).shift().reverse().over(page)
log = log.with_columns(exposure=before("stars"), instrument=before("habit") - after.fill_null(0))
log = log.with_columns(pl.col(user, page).rank("dense"), period=pl.col("date").dt.year()).drop_nulls()
model = "stars ~ 1 | user_id + business_id + period | exposure ~ instrument"
print(pyfixest.feols(model, log.to_pandas(), vcov={"CRV1": page}).tidy())
"""  # noqa: E501
RATINGS = ["-m", "snapexposure", "influence", "{log}", "--outcome", "rating"]
# Each job's arguments, the most times as long as the script that it may take, and the most GB.
JOBS = {
    "ratings": (RATINGS, 1, 3),
    "ties": ([*RATINGS, "--ties", "{ties}"], 2, 5),
    "report": (
        ["-m", "snapexposure", "report", "{log}", "--ties", "{ties}", "--preset", "paper"],
        10,
        8,
    ),
}


def cost(arguments, folder, scratch):
    """Seconds and peak gigabytes."""
    files = {"{log}": folder / "review.json", "{ties}": folder / "ties.csv"}
    command = [sys.executable, *(files.get(word, word) for word in arguments)]
    begun = time.perf_counter()
    _, status, used = os.wait4(subprocess.Popen(command, cwd=scratch).pid, 0)
    if status:
        sys.exit(f"A job failed: {arguments}")
    return time.perf_counter() - begun, used.ru_maxrss * 1024 / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--only", choices=JOBS, action="append")
    arguments, missed = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.folder or Path(scratch)).resolve()
        if arguments.folder is None:
            in_new_process(write_yelp, folder, arguments.scale)
        by_hand, gigabytes = cost(["-c", BY_HAND, "{log}"], folder, scratch)
        print(f"== By hand: {by_hand:.0f} s, {gigabytes:.1f} GB", flush=True)
        for name in arguments.only or JOBS:
            job, most_times, most_gigabytes = JOBS[name]
            seconds, gigabytes = cost(job, folder, scratch)
            times = seconds / by_hand
            print(
                f"== {name}: {seconds:.0f} s, {gigabytes:.1f} GB; {times:.1f} scripts", flush=True
            )
            if times > most_times or gigabytes > most_gigabytes:
                missed.append(name)
    if missed:
        sys.exit(f"Limits missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
