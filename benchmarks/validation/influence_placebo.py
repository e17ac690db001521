"""How many of 40 English function words, and of 40 drawn words, pass the test on real logs.

The run fails if more pass on any log than chance allows.
"""

import argparse
import sys
from pathlib import Path

import snapexposure as sx

FUNCTION_WORDS = (  # noqa: SIM905
    "the a an and or but of to in on at for with from by as is are was be it this that not no i "
    "you we have has if so than then there just would can will some"
).split()


def pooled_cell(placebo):
    (row,) = placebo.influence.pooled().to_frame().to_dicts()
    if row["reason"]:
        return "-"
    return f"{row['verdict']}: {row['effect']:.2f} ({row['low']:.2f} to {row['high']:.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="logs with text")
    print(
        "| Log | Reviews | Function words tested | Pass closeness | Pass both | Pooled "
        "| Drawn words that pass |\n" + "|---" * 7 + "|"
    )
    failed = []
    for path in parser.parse_args().files:
        reviews = sx.read_reviews(path)
        fixed, drawn = (sx.placebo_test(reviews, words=words) for words in (FUNCTION_WORDS, 40))
        cells = [path.name, f"{len(reviews):,}", fixed.n_tested, fixed.n_close, fixed.n_passed]
        cells += [pooled_cell(fixed), f"{drawn.n_passed} of {drawn.n_tested}"]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
        if False in (fixed.holds, drawn.holds):
            failed.append(path.name)
    if failed:
        sys.exit(f"Too many words pass in: {', '.join(failed)}")


if __name__ == "__main__":
    main()
