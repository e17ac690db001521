"""Whether the samples that a report takes of a large log change a claim. Simulated data.

python -m benchmarks.validation.report_samples [--reviews 900000]
"""

import argparse
import sys
from unittest.mock import patch

import snapexposure as sx
from snapexposure.report import samples

WORLDS = {
    "nothing planted": {"contagion": 0, "taste_change": 0},
    "contagion and experience": {"contagion": 0.3, "taste_change": 1},
}
NEVER_SAMPLED = ["herding", "diffusion", "conventions", "log"]
WORDS = 80  # As many as a sample has.


def claims(reviews, **options):
    """Each thing that the report could claim, and whether it does; then the report."""
    report = sx.make_report(reviews, reviews.conventions, skip=NEVER_SAMPLED, **options)
    said = dict(report.to_frame().select("topic", "finding").rows())
    found = {
        topic: said[topic] for topic in ("Contagion", "All terms", "Who converts", "Who adopts")
    }
    found["Common words"] = report.analyses.common.pooled().to_frame()["verdict"][0] == "contagion"
    found["Taste"] = report.analyses.experience.levels_help
    return found, report


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--reviews", type=int, default=900_000)
    size, changed = parser.parse_args().reviews, []
    for name, world in WORLDS.items():
        reviews = sx.simulate_reviews(size, **world, rng=1_000)
        sampled, report = claims(reviews)
        print(f"\n== {name}, by default\n{report}", flush=True)
        with patch.object(samples, "FEWEST_FOR_MODELS", size):
            whole, report = claims(reviews, common_words=WORDS)
        print(f"\n== {name}, on the whole log\n{report}", flush=True)
        changed += [f"{topic} ({name})" for topic in whole if whole[topic] != sampled[topic]]
    sys.exit(f"A sample changed: {', '.join(changed)}" if changed else 0)


if __name__ == "__main__":
    main()
