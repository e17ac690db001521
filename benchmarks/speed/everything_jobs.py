"""Every public function, for everything.py: python everything_jobs.py FILE TERMS RUNS [NAME ...]

A job's arguments name what it needs, which is made before the clock starts.
"""

import gc
import inspect
import json
import re
import sys
import time
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

import snapexposure as sx
from snapexposure import adoption, network, plots

LOG, TERMS = sys.argv[1], sys.argv[2].split(",")
RUNS, ONLY = int(sys.argv[3]), sys.argv[4:]
TERM = TERMS[-1]
STORED_EDGES = 3_000_000


def opening(usage):
    """The earliest reviews whose edges can be stored."""
    while sx.count_edges(usage) > STORED_EDGES:
        usage = usage.filter(pl.int_range(pl.len()) < 0.8 * pl.len())
    return usage


def exposers(network, review, convention):
    return sum(network.uses(e.source, convention) for e in network.in_edges(review, "product"))


def drawn(plot, *data):
    figure = Figure()
    getattr(plots, plot)(*data, ax=figure.subplots())
    figure.savefig("plot.svg")


def lexicon_file():
    path = Path("lexicon.csv")
    pl.DataFrame({"name": TERMS * 100, "term": TERMS * 100}).write_csv(path)
    return path


def traversals(view):
    review = int(view.usage.row[-1])
    return [getattr(network, name)(view, review, TERM) for name in sx.FEATURE_NAMES]


NEEDS = {
    "reviews": lambda: sx.read_reviews(LOG),
    "usage": lambda: sx.find_usage(LOG, TERMS),
    "users": lambda usage: usage.user_ids.to_frame("user").with_row_index("number"),
    "flags": lambda usage: usage.to_frame().drop("row", "length"),
    "friends": lambda users: users.select("user", friend=pl.col("user").shift()).drop_nulls(),
    "recent": lambda usage: sx.ExposureView(usage).where(pl.col("gap") < 30 * 86_400),
    "social": lambda usage, friends: sx.ExposureView(usage).with_ties(friends),
    "lexicon": lexicon_file,
    "words": lambda reviews: sx.common_words(reviews, top=100),
    "vocabulary": lambda reviews, words: sx.find_usage(reviews, words),
    "early": opening,
    "graph": lambda early: sx.ExposureNetwork(early),
    "features": lambda usage: sx.exposure_features(usage),
    "scores": lambda usage: sx.evaluate_adoption(usage),
    "model": lambda usage: sx.fit_adoption(usage, model="extended"),
    "influence": lambda usage: sx.influence_test(usage),
    "trees": lambda usage: sx.cascade_trees(usage, TERM),
    "links": lambda usage: sx.user_graph(usage),
    "taste": lambda reviews: sx.fit_experience(reviews),
    "report": lambda reviews: sx.make_report(reviews, TERMS),
}
JOBS = {
    "example_reviews": lambda: sx.example_reviews(),
    "read_reviews": lambda: sx.read_reviews(LOG),
    "read_log": lambda: sx.read_log(LOG),
    "find_usage": NEEDS["usage"],
    "read_lexicon": lambda lexicon: sx.read_lexicon(lexicon),
    "common_words": NEEDS["words"],
    "find_usage, 100 words": NEEDS["vocabulary"],
    "usage_from_columns": lambda flags: sx.usage_from_columns(flags, TERMS),
    "Reviews.filter": lambda reviews: reviews.filter(pl.col("time").dt.year() > 2005),
    "Reviews.join": lambda reviews, users: reviews.join(users, on="user"),
    "Reviews.split": lambda reviews: reviews.split(split="user-latest"),
    "Reviews.concordance": lambda reviews: reviews.concordance(TERM),
    "Reviews.write": lambda reviews: reviews.write("reviews.parquet"),
    "simulate_reviews": lambda usage: sx.simulate_reviews(len(usage)),
    "count_edges": lambda usage: sx.count_edges(usage),
    "exposure_edges": lambda early: sx.exposure_edges(early),
    "ExposureView": lambda usage: sx.ExposureView(usage).in_edges(int(usage.row[-1])),
    "the nine traversals": lambda early: traversals(sx.ExposureView(early)),
    "ExposureNetwork": NEEDS["graph"],
    "ExposureNetwork.where": lambda graph: graph.where(pl.col("gap") < 30 * 86_400),
    "ExposureNetwork.with_weights": lambda graph: graph.with_weights(1 / pl.col("distance")),
    "ExposureNetwork.with_ties": lambda graph, friends: graph.with_ties(friends),
    "ExposureNetwork.save and load": lambda graph: graph.save("g.npz") or graph.load("g.npz"),
    "network_features": lambda graph: sx.network_features(graph),
    "network_features, a view": lambda early: sx.network_features(sx.ExposureView(early)),
    "network_features, an extractor": lambda early: sx.network_features(
        sx.ExposureView(early), extra={"exposers": exposers}
    ),
    "exposure_features": NEEDS["features"],
    "exposure_features, user_decay=0.5": lambda usage: sx.exposure_features(
        usage, rule=sx.ExposureRule(user_decay=0.5)
    ),
    "exposure_features, an Aggregate": lambda usage: sx.exposure_features(
        usage, extra={"own": sx.Aggregate("length", over="user", how="weighted_mean")}
    ),
    "write_features": lambda usage: sx.write_features(usage, "features.parquet"),
    "evaluate_adoption": NEEDS["scores"],
    "AdoptionScores.predictions": lambda scores: scores.predictions(model="extended"),
    "compare_kernels": lambda usage: sx.compare_kernels(usage),
    "fit_adoption": NEEDS["model"],
    "fit_adoption, with a window": lambda recent: sx.fit_adoption(recent),
    "fit_adoption, with ties": lambda social: sx.fit_adoption(social),
    "AdoptionModel.predict": lambda model, usage: model.predict(usage, user="a", product="b"),
    "AdoptionModel.rank_users": lambda model, usage: model.rank_users(usage, TERM),
    "adopter_statistics": lambda usage: adoption.adopter_statistics(usage, TERM),
    "cascades": lambda usage: adoption.cascades(usage, TERM),
    "discover_conventions": lambda reviews: sx.discover_conventions(reviews),
    "discover_conventions, rising": lambda reviews: sx.discover_conventions(
        reviews, trend="rising"
    ),
    "influence_test": NEEDS["influence"],
    "influence_test, of ratings": lambda usage: sx.influence_test(usage, outcome="rating"),
    "influence_test, with a window": lambda recent: sx.influence_test(recent),
    "influence_test, along ties": lambda social: sx.influence_test(social, along="tie"),
    "peer_effects": lambda usage: sx.peer_effects(usage, outcome="rating"),
    "peer_effects, along ties": lambda social: sx.peer_effects(
        social, outcome="rating", exposures={"friends": sx.Exposure(along="tie")}
    ),
    "influence_power": lambda reviews: sx.influence_power(
        sx.find_usage(reviews, [TERM]), effects=[0.3]
    ),
    "pooled_influence, with its curve": lambda usage: sx.pooled_influence(usage).curve(),
    "placebo_test": lambda reviews: sx.placebo_test(reviews),
    "adoptions": lambda usage: sx.adoptions(usage).summary(),
    "cascade_trees": NEEDS["trees"],
    "cascade_trees, along ties": lambda social: sx.cascade_trees(social, TERM, along="tie"),
    "spreaders": lambda usage: sx.spreaders(usage),
    "user_graph": NEEDS["links"],
    "UserGraph.pagerank and cores": lambda links: (links.pagerank(), links.cores()),
    "fit_experience": NEEDS["taste"],
    "ExperienceModel.predict": lambda taste, reviews: taste.predict(reviews),
    "ExperienceModel.predict, live": lambda taste, reviews: taste.predict(reviews, history=reviews),
    "ExperienceModel.recommend": lambda taste, usage: taste.recommend(usage.user_ids[0]),
    "ExperienceModel.convention_use": lambda taste, usage: taste.convention_use(usage),
    "evaluate_experience": lambda reviews: sx.evaluate_experience(reviews),
    "plot_usage": lambda usage: drawn("plot_usage", usage, TERM),
    "plot_exposure": lambda features: drawn("plot_exposure", features, TERM),
    "plot_cascade": lambda usage: drawn("plot_cascade", usage, TERM),
    "make_report": NEEDS["report"],
    "Report.save": lambda report: report.save("report.html"),
}


MADE = {}


def made(name):
    if name not in MADE:
        MADE[name] = NEEDS[name](*arguments_of(NEEDS[name]))
    return MADE[name]


def arguments_of(job):
    return [made(name) for name in inspect.signature(job).parameters]


def measured(job, arguments):
    """Seconds and peak bytes. Linux lets a process reset its record of the peak."""
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")
    begun = time.perf_counter()
    result = job(*arguments)
    seconds = time.perf_counter() - begun
    MADE.update({name: result for name, need in NEEDS.items() if need is job})
    kilobytes = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]
    return seconds, 1024 * int(kilobytes)


def main():
    untimed = [n for n in sx.__all__ if inspect.isfunction(getattr(sx, n))]
    if untimed := set(untimed) - {name.split(",")[0] for name in JOBS}:
        sys.exit(f"No job times {', '.join(untimed)}.")
    found = {}
    for name in ONLY or JOBS:
        try:
            arguments = arguments_of(JOBS[name])
            found[name] = [measured(JOBS[name], arguments) for _ in range(RUNS)]
        except (AttributeError, TypeError, ImportError, sx.DataError) as error:
            print(f"Not timed: {name} ({str(error)[:70]})", file=sys.stderr)
    print(json.dumps(found))


if __name__ == "__main__":
    main()
