"""Discovery on planted terms, on real logs, and on those logs with their times shuffled."""

import numpy as np
import polars as pl

import snapexposure as sx
from benchmarks.real_logs import real_log

WORLDS = {
    "5,000 reviews": {"n_reviews": 5_000},
    "20,000 reviews": {},
    "20,000, turnover, growth, by the day": {"cohort_turnover": 2, "growth": 3, "daily": True},
    "20,000, nothing planted": {"innovations": 0, "cohort_turnover": 2, "growth": 3},
}
RATE_IN_REAL_TEXT = 0.005
SLOW_RISE = (0.01, 0.03)
PLANTING_SEEDS = range(1_000, 1_010)
SHUFFLING_SEEDS = range(1_000, 1_003)
REAL_LOGS = (
    "ratebeer.csv.gz",
    "electron-commits.parquet",
    "bitcoin-threads.parquet",
    "steam.parquet",
)
TRENDS = ("take-off", "rising", "falling")


def simulated(settings, seed):
    reviews = sx.simulate_reviews(**{"innovations": 10, **settings}, rng=seed)
    return reviews, reviews.innovations


def planted_in(frame, seed, *, slowly=False):
    """Add ten invented words to real reviews, each from its own point on, or rising throughout."""
    rng = np.random.default_rng(seed)
    innovations = [f"novel{letter}" for letter in "abcdefghij"]
    position = np.linspace(0, 1, len(frame))
    additions = []
    for term, start in zip(innovations, np.linspace(0.3, 0.75, 10)):
        rate = (
            np.linspace(*SLOW_RISE, len(frame))
            if slowly
            else (position > start) * RATE_IN_REAL_TEXT
        )
        used = rng.random(len(frame)) < rate
        additions.append(pl.when(pl.Series(used)).then(pl.lit(term)))
    text = pl.concat_str("text", *additions, separator=" ", ignore_nulls=True)
    return frame.with_columns(text=text), innovations


def report(name, logs, **options):
    found, others, apart = [], [], []
    for reviews, innovations in logs:
        result = sx.discover_conventions(reviews, progress=False, **options)
        terms = {term.name for term in result}
        apart.append(len(result.newcomer_terms()))
        found.append(len(terms.intersection(innovations)))
        others.append(len(terms) - found[-1])
    figures = f"{np.mean(found):.1f} | {min(found)} | {np.mean(others):.1f} | {np.mean(apart):.1f}"
    print(f"| {name} | {figures} |", flush=True)


def planted_terms():
    """How many of ten planted innovations are in the top 20, and what else is listed."""
    print("| World | Found, mean | Found, worst | Other terms | Apart |\n" + "|---" * 5 + "|")
    for name, settings in WORLDS.items():
        report(name, (simulated(settings, seed) for seed in PLANTING_SEEDS))
    path = real_log("ratebeer.csv.gz")
    if path is None:
        return
    frame = sx.read_reviews(path, progress=False).frame
    report("RateBeer", (planted_in(frame, seed) for seed in PLANTING_SEEDS))
    for top in (20, 100):
        slow = (planted_in(frame, seed, slowly=True) for seed in PLANTING_SEEDS)
        report(f"RateBeer, rising slowly, top {top}", slow, trend="rising", top=top)


def first(table):
    return ", ".join(table["convention"].head(5))


def placebo_terms(reviews, trend, seed):
    shuffled = reviews.frame.drop("row").with_columns(pl.col("time").shuffle(seed))
    found = sx.discover_conventions(shuffled, trend=trend, progress=False)
    return len(found) + len(found.newcomer_terms())


def real_terms():
    paths = [path for path in map(real_log, REAL_LOGS) if path]
    print("\n| Log | Repeats | Trend | Main list | Apart | In each shuffle |\n" + "|---" * 6 + "|")
    for path in paths:
        reviews = sx.read_reviews(path, progress=False)
        for trend in TRENDS:
            found = sx.discover_conventions(reviews, trend=trend, progress=False)
            lists = f"{first(found.to_frame())} | {first(found.newcomer_terms())}"
            placebo = [placebo_terms(reviews, trend, seed) for seed in SHUFFLING_SEEDS]
            print(
                f"| {path.name} | {found.repeat_share:.0%} | {trend} | {lists} | {placebo} |",
                flush=True,
            )


if __name__ == "__main__":
    planted_terms()
    real_terms()
