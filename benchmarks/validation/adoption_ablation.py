"""Which feature groups of the extended model earn their place, judged on validation rows.

    python -m benchmarks.validation.adoption_ablation FOLDER_OF_REAL_DATA

The latest 30% of each log is its test set and is dropped first. Models train on the earliest 70%
of what remains, and are scored on the rest.
"""

import sys
from pathlib import Path
from unittest.mock import patch

import snapexposure as sx
from snapexposure.adoption import DEFAULT_GROUPS, GROUPS


def mean_scores(usage, groups):
    scores = sx.evaluate_adoption(usage, models=["extended"], groups=groups, progress=False)
    means = scores.means().row(0, named=True)
    return f"{means['pr_auc']:.4f}, {means['log_loss']:.4f}"


def main(folder):
    simulated = sx.simulate_reviews()
    logs = {
        "RateBeer": (sx.read_reviews(folder / "ratebeer.csv.gz"), sx.PAPER_CONVENTIONS[4:]),
        "BeerAdvocate": (sx.read_reviews(folder / "beeradvocate.json.gz"), sx.PAPER_CONVENTIONS),
        "Simulated": (simulated, simulated.conventions),
    }
    usages = [sx.find_usage(reviews.split()[0], names) for reviews, names in logs.values()]

    def line(label, groups):
        print("|", " | ".join([label, *(mean_scores(usage, groups) for usage in usages)]), "|")

    print("| Mean PR-AUC, log loss |", " | ".join(logs), "|\n|---|---|---|---|")
    line("default", DEFAULT_GROUPS)
    for group in GROUPS:
        change = "without" if group in DEFAULT_GROUPS else "with"
        line(f"{change} `{group}`", set(DEFAULT_GROUPS) ^ {group})
    for cost in (0.003, 1.0):
        with patch("snapexposure.adoption.classifier.EXTENDED_COST", cost):
            line(f"C = {cost:g}", DEFAULT_GROUPS)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
