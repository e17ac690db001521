"""When one term took off, and who carried it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from snapexposure.data.conventions import Convention
from snapexposure.discovery.corpus import Corpus
from snapexposure.discovery.rise import rise_evidence, rise_factor

_SNIPPETS = 3
_CONTEXT = 30


class TakeOff(NamedTuple):
    position: int
    """The first review at the time of take-off."""
    rise: float


def find_take_off(corpus: Corpus, used: np.ndarray) -> TakeOff:
    """The likeliest step up after the opening, leaving out the heaviest user and product."""
    later = used[used >= corpus.n_opening]
    later = later[~(_is_heaviest(corpus.user[later]) | _is_heaviest(corpus.product[later]))]
    counted = np.r_[used[used < corpus.n_opening], later]
    starts = np.unique([0, corpus.n_opening, *np.searchsorted(corpus.time, corpus.time[later])])
    edges = np.r_[starts, len(corpus)]
    uses = np.diff(np.searchsorted(counted, edges))
    sizes = [np.diff(edges), np.add.reduceat(corpus.length, starts)]
    best = 1 + rise_evidence(uses, sizes)[1:].argmax()
    return TakeOff(int(starts[best]), float(rise_factor(uses, sizes, 1)[best]))


def describe(corpus: Corpus, convention: Convention) -> dict[str, Any]:
    """The figures that are reported for a convention, counted over the whole corpus."""
    used = corpus.matches(convention)
    start, rise = find_take_off(corpus, used)
    uses = np.zeros(len(corpus), bool)
    uses[used] = True
    return {
        "take_off": int(corpus.time[start]),
        "rise": rise,
        "uses": len(used),
        "users": len(np.unique(corpus.user[used])),
        "products": len(np.unique(corpus.product[used])),
        "opening_rate": uses[: corpus.n_opening].mean(),
        "later_rate": uses[start:].mean(),
        **_carriers(corpus.user, uses, start),
        "snippets": _snippets(corpus, convention, used[used >= start]),
    }


def _is_heaviest(owners: np.ndarray) -> np.ndarray:
    """Mark the uses by the one owner who has more than any other, if there is one."""
    counts = np.bincount(owners, minlength=1)
    leaders = np.flatnonzero(counts == counts.max())
    return (owners == leaders[0]) & (len(leaders) == 1)


def _carriers(user: np.ndarray, uses: np.ndarray, start: int) -> dict[str, float | None]:
    """Split the rise at ``start`` between users who had written before it and the others."""
    written = np.bincount(user[:start], minlength=user.max() + 1)
    own_rate = np.bincount(user[:start], uses[:start], len(written)) / written.clip(1)
    later_user, later_uses = user[start:], uses[start:]
    existing = written[later_user] > 0
    change = (later_uses - own_rate[later_user])[existing].sum() / len(later_uses)
    rise = later_uses.mean() - uses[:start].mean()
    return {
        "existing_share": float(np.clip(change / rise, 0, 1)) if rise > 0 else None,
        "existing_rate": later_uses[existing].mean() if existing.any() else None,
        "newcomer_rate": None if existing.all() else later_uses[~existing].mean(),
    }


def _snippets(corpus: Corpus, convention: Convention, used: np.ndarray) -> list[str]:
    """The earliest uses that are by different users and on different products."""
    found = pl.DataFrame(
        {
            "time": corpus.time[used],
            "text": corpus.text.gather(used),
            "user": corpus.user[used],
            "product": corpus.product[used],
        }
    ).sort("time", "text")
    for owner in ("user", "product"):
        found = found.filter(pl.col(owner).is_first_distinct())
    around = (
        rf"(?s)(?:(?:^|\b).{{0,{_CONTEXT}}})?(?:{convention.pattern})(?:.{{0,{_CONTEXT}}}(?:$|\b))?"
    )
    snippets = found["text"].head(_SNIPPETS).str.extract(around, 0).drop_nulls()
    return snippets.str.replace_all(r"\s+", " ").str.strip_chars(" .,;").to_list()
