"""How many of ten planted innovations discovery puts in its top 20, and what else it lists."""

import argparse

import numpy as np
import polars as pl

import snapexposure as sx

WORLDS = {
    "5,000 reviews": {"n_reviews": 5_000},
    "20,000 reviews": {},
    "20,000, turnover, growth, by the day": {"cohort_turnover": 2, "growth": 3, "daily": True},
    "20,000, nothing planted": {"innovations": 0, "cohort_turnover": 2, "growth": 3},
}
RATE_IN_REAL_TEXT = 0.005
SLOW_RISE = (0.01, 0.03)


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a real log to plant innovations in too")
    parser.add_argument("--logs", type=int, default=10, help="logs a world (default: 10)")
    arguments = parser.parse_args()
    seeds = range(1_000, 1_000 + arguments.logs)
    print("| World | Found, mean | Found, worst | Other terms | Apart |\n" + "|---" * 5 + "|")
    for name, settings in WORLDS.items():
        report(name, (simulated(settings, seed) for seed in seeds))
    if arguments.file:
        frame = sx.read_reviews(arguments.file).frame
        report(arguments.file, (planted_in(frame, seed) for seed in seeds))
        for top in (20, 100):
            slow = (planted_in(frame, seed, slowly=True) for seed in seeds)
            report(f"{arguments.file}, rising slowly, top {top}", slow, trend="rising", top=top)


if __name__ == "__main__":
    main()
