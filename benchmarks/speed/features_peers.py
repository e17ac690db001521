"""Other ways to do the same work, which share no code with the package."""

import ast
import re

import numpy as np
import polars as pl


def duckdb_feature_1(usage):
    """User exposure for every convention, as one self-join."""
    import duckdb

    flags = {f"c{index}": 1.0 * usage.uses(name) for index, name in enumerate(usage.names)}
    log = pl.DataFrame({"id": usage.row, "author": usage.user, "t": usage.time / 1e9, **flags})
    shares = ", ".join(f"sum(weight * {c}) / sum(weight)" for c in flags)
    database = duckdb.connect()
    database.register("source", log.to_arrow())
    database.execute("SET enable_progress_bar = false; CREATE TABLE log AS FROM source")
    edges = """SELECT r.id AS review, 1 / (r.t - x.t) AS weight, x.*
        FROM log r JOIN log x ON x.author = r.author AND x.t < r.t"""
    return database.execute(f"SELECT review, {shares} FROM ({edges}) GROUP BY review").fetchnumpy()


def build_by_calls(nodes, edges):
    import snap

    graph = snap.TNEANet.New()
    for node in nodes:
        graph.AddNode(node)
    for source, target, weight, kind, mask in edges:
        edge = graph.AddEdge(source, target)
        graph.AddFltAttrDatE(edge, weight, "weight")
        graph.AddIntAttrDatE(edge, int(kind), "kind")
        graph.AddIntAttrDatE(edge, mask, "conventions_0")
    return graph


def read_plainly(path, style, patterns):
    searches = [re.compile(pattern).search for pattern in patterns]
    time, user = {
        "blocks": ("review/time", "review/profileName"),
        "literals": ("review/timeUnix", "user/profileName"),
    }[style]
    reviews = []
    with path.open(encoding="utf-8") as file:
        for record in _blocks(file) if style == "blocks" else map(ast.literal_eval, file):
            uses = [search(record["review/text"]) is not None for search in searches]
            reviews.append((record[user], record["beer/beerId"], int(record[time]), uses))
    return reviews


def _blocks(lines):
    record = {}
    for line in lines:
        if line.strip():
            key, _, value = line.partition(": ")
            record[key] = value.strip()
        elif record:
            yield record
            record = {}


def dense_features(usage, sample, user_decay):
    """The nine features of the sampled reviews, from each user's and product's dense matrices.

    The shape is (sample, conventions, 9). It assumes the default page and no blank users.
    """
    time = usage.time
    uses = np.column_stack([np.ones(len(time)), *map(usage.uses, usage.names)])  # "Any" first.
    earlier = time[:, None] < time[sample]
    weight = {kind: np.zeros(uses.shape) for kind in ("user", "product")}
    own_history, has_leader = np.zeros(uses.shape), np.zeros(uses.shape, bool)
    followers = np.zeros((len(time), len(sample), uses.shape[1]), np.float32)

    for kind, incoming in weight.items():
        owner = getattr(usage, kind)
        for own in np.split(np.argsort(owner, kind="stable"), np.bincount(owner).cumsum()[:-1]):
            t = time[own]
            edge = t[:, None] > t  # [target, source]
            if kind == "user":
                own_history[own] = edge @ uses[own]
                weights = np.divide(1e9, t[:, None] - t, where=edge, out=np.zeros(edge.shape))
                np.power(weights, user_decay, where=edge, out=weights)
            else:
                distance = 1 + np.searchsorted(t, t)[:, None] - np.searchsorted(t, t, "right")
                edge &= distance <= 25
                weights = np.exp(-distance, where=edge, out=np.zeros(edge.shape))
                edge &= usage.user[own][:, None] != usage.user[own]  # Count a neighbour once.
            incoming[own] = weights @ uses[own]
            has_leader[own] |= incoming[own] > 0
            counted = (earlier[own][:, :, None] * uses[own][:, None]).astype(np.float32)
            followers[own] += np.tensordot(edge.T.astype(np.float32), counted, 1)

    def share(part, whole):
        return part / np.where(whole == 0, 1, whole)

    all_weight, rows = weight["user"] + weight["product"], []
    for nth, review in enumerate(sample):
        past = earlier[:, nth]
        adopters, out = uses[past], followers[past, nth].astype(float)
        size, passing = adopters.sum(axis=0), (adopters * all_weight[past]).sum(axis=0)
        rates = share(own_history[review, 1:], own_history[review, 0])
        row = [
            *(share(incoming[review], incoming[review, 0]) for incoming in weight.values()),
            np.full(len(size), np.mean(rates > 0)),
            np.full(len(size), rates.max()),
            share(size, size[0]),
            share(passing, passing[0]),
            share((adopters * ~has_leader[past]).sum(axis=0), size),
            share((adopters * (out == 0)).sum(axis=0), size),
            share((adopters * share(out, out[:, :1])).sum(axis=0), size),
        ]
        rows.append(np.array(row).T[1:])
    return np.array(rows)
