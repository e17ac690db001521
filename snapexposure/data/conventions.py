"""Conventions: named patterns to look for in review text."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Union

import numpy as np
import polars as pl

from snapexposure.runtime.errors import DataError

# Sites and phones curl apostrophes, which says nothing about a writer's wording.
APOSTROPHE = "['\N{RIGHT SINGLE QUOTATION MARK}]"
# Scripts written without spaces have no word boundary to demand.
UNSPACED_SCRIPTS = (
    r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
)
SPACED_WORD_CHARACTER = rf"[\w--[{UNSPACED_SCRIPTS}]]"
# The engine has no look-around, so these take in the neighbouring character.
_WORD_START, _WORD_END = (rf"(?:{edge}|[\W{UNSPACED_SCRIPTS}])" for edge in "^$")


@dataclass(frozen=True, repr=False)
class Convention:
    """A name and a regular expression to look for in review text.

    Wherever conventions are asked for, a plain string is shorthand: :meth:`label` if it ends in
    a colon, otherwise :meth:`root`. Text and terms are compared in Unicode NFC and with either
    apostrophe, and a space in a term matches any run of white space.

    Parameters
    ----------
    name : str
        What results call it.
    pattern : str or None
        A regular expression in the syntax of polars (Rust's ``regex``). None means that the
        matching was done elsewhere.

    Examples
    --------
    >>> sx.Convention.root("cream").matches(["Creamy", "scream"])
    [True, False]
    """

    name: str
    pattern: str | None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise DataError(f"A convention needs some text as its name; got {self.name!r}.")
        if self.pattern is not None:
            object.__setattr__(self, "pattern", _composed(self.pattern))
            try:
                pl.Series([""]).str.contains(self.pattern)
            except pl.exceptions.PolarsError as error:
                raise DataError(f"The pattern of {self.name!r} is not valid: {error}") from error

    def __repr__(self) -> str:
        return f"<Convention {self.name!r}: {self._with_boundaries(_PLAIN_BOUNDARY)}>"

    @classmethod
    def root(cls, text: str, *, name: str | None = None) -> Convention:
        """A word root or phrase at the start of a word, in any case.

        Parameters
        ----------
        text : str
            The root, taken literally.
        name : str, optional
            By default, the text.

        Returns
        -------
        Convention

        Examples
        --------
        >>> sx.Convention.root("IPA").matches(["two ipas", "这款IPA很好", "DIPA"])
        [True, True, False]
        """
        term = _composed(text)
        return cls(name or text, f"{_edge(term[0], _WORD_START)}(?i:{_literal(term)})")

    @classmethod
    def word(cls, text: str, *, name: str | None = None) -> Convention:
        """A whole word or phrase, in any case.

        Parameters
        ----------
        text : str
            The word, taken literally.
        name : str, optional
            By default, the text.

        Returns
        -------
        Convention

        Examples
        --------
        >>> sx.Convention.word("cream").matches(["Cream!", "creamy"])
        [True, False]
        """
        return cls(name or text, f"{cls.root(text).pattern}{_edge(_composed(text)[-1], _WORD_END)}")

    @classmethod
    def label(cls, text: str, *, name: str | None = None) -> Convention:
        """A label, with its case kept, then at most one space, then a colon or a hyphen.

        Parameters
        ----------
        text : str
            The label, with or without its colon.
        name : str, optional
            By default, the label and a colon.

        Returns
        -------
        Convention

        Examples
        --------
        >>> sx.Convention.label("A:").matches(["A - amber", "IPA: good", "a: no"])
        [True, False, False]
        """
        stem = _composed(_composed(text).removesuffix(":").removesuffix(" "))
        return cls(name or f"{stem}:", f"{_edge(stem[0], _WORD_START)}{_literal(stem)} ?[:-]")

    @classmethod
    def regex(cls, pattern: str, *, name: str | None = None) -> Convention:
        """A raw regular expression. Look-around and back-references are not available.

        Parameters
        ----------
        pattern : str
            In the syntax of Rust's ``regex`` crate.
        name : str, optional
            By default, the pattern.

        Returns
        -------
        Convention

        Examples
        --------
        >>> sx.Convention.regex("[0-9]+ ?IBU", name="bitterness").matches(["60 IBU", "IBU"])
        [True, False]
        """
        return cls(name or pattern, _composed(pattern))

    @classmethod
    def any_of(cls, *spellings: Conventions, name: str | None = None) -> Convention:
        """One convention that any of several spellings counts for.

        Parameters
        ----------
        *spellings : str or Convention
            The spellings, one by one or as a list. A string is the usual shorthand.
        name : str, optional
            By default, their names with ``|`` between them.

        Returns
        -------
        Convention

        Examples
        --------
        >>> colour = sx.Convention.any_of(["color", "colour"], name="colour")
        >>> colour.matches(["Colors", "coloured", "cold"])
        [True, True, False]
        """
        parts = list(dict.fromkeys(part for given in spellings for part in _expand_all(given)))
        if not parts:
            raise DataError("any_of needs at least one spelling.")
        pattern = "|".join(f"(?:{searchable_pattern(part)})" for part in parts)
        return cls(name or "|".join(part.name for part in parts), pattern)

    def matches(self, texts: str | Iterable[str]) -> list[bool]:
        """Try the convention on some texts.

        Parameters
        ----------
        texts : str or list of str
            What to search.

        Returns
        -------
        list of bool
            Whether each text uses the convention.

        Examples
        --------
        >>> sx.Convention.root("no country").matches(["No\\ncountry", "no county"])
        [True, False]
        """
        given = [texts] if isinstance(texts, str) or not isinstance(texts, Iterable) else texts
        text = pl.Series(list(given), dtype=pl.String, strict=False).str.normalize("NFC")
        return find_uses(text, [self])[0].tolist()

    @property
    def bare_pattern(self) -> str:
        """The pattern without its word boundaries.

        :meta private:
        """
        return self._with_boundaries("")

    @property
    def span_pattern(self) -> str:
        """The same matches, taking in no space, so that neighbouring ones do not overlap.

        :meta private:
        """
        return self._with_boundaries(rf"(?:\b|[{UNSPACED_SCRIPTS}])")

    def _with_boundaries(self, boundary: str) -> str:
        return str(self.pattern).replace(_WORD_START, boundary).replace(_WORD_END, boundary)


_PLAIN_BOUNDARY = r"\b"
Conventions = Union[str, Convention, Iterable[Union[str, Convention]]]


def as_conventions(conventions: Conventions) -> tuple[Convention, ...]:
    """Expand shorthand, and refuse an empty list or a repeated name."""
    expanded = _expand_all(conventions)
    if not expanded:
        raise DataError("No conventions were given.")
    name, count = Counter(convention.name for convention in expanded).most_common(1)[0]
    if count > 1:
        raise DataError(f"The convention {name!r} is given {count} times; names must differ.")
    return expanded


def searchable_pattern(convention: Convention) -> str:
    if convention.pattern is None:
        raise DataError(
            f"The convention {convention.name!r} has no pattern to look for. "
            "If it is a column of the source, use usage_from_columns."
        )
    return convention.pattern


def find_uses(
    text: pl.Series, conventions: Sequence[Convention], length: pl.Series | None = None
) -> np.ndarray:
    """A row for each convention, which says whether each text uses it.

    The text must be in Unicode NFC. ``length`` is its ``len_chars``, if the caller has counted it.
    """
    patterns = list(map(searchable_pattern, conventions))
    # The true boundaries slow the search tenfold, so a quicker pattern first finds too much.
    # ASCII's own boundary is quick, and exact in a text whose letters are all ASCII.
    is_ascii = [one.bare_pattern.replace(APOSTROPHE, "").isascii() for one in conventions]
    quick = [c._with_boundaries(r"(?-u:\b)" * plain) for c, plain in zip(conventions, is_ascii)]
    searches = (pl.first().str.contains(one).alias(str(at)) for at, one in enumerate(quick))
    found = np.stack([_as_array(uses) for uses in text.to_frame().select_seq(searches)])
    is_wide = _as_array(text.str.len_bytes() > (text.str.len_chars() if length is None else length))
    is_rough = np.array([one != exact for one, exact in zip(quick, patterns)])
    is_doubtful = found & is_rough[:, None] & (is_wide | ~np.array(is_ascii)[:, None])
    which, at = np.divmod(np.flatnonzero(is_doubtful), len(text))
    # With a column of patterns, polars keeps what it has learnt of each from one batch to the next.
    found[which, at] = _as_array(text[at].str.contains(pl.lit(pl.Series(patterns)[which])))
    return found


def _as_array(flags: pl.Series) -> np.ndarray:
    return (flags.fill_null(False) if flags.has_nulls() else flags).to_numpy()


def restated(convention: Convention) -> Convention:
    """Today's spelling of a root, word or label that a file of format version 1 holds."""
    literal = r"((?:\\[^\w\s]|\['\u2019\]|[^\\.+*?()|\[\]{}^$])+)"
    for form, make in [
        (rf"\(\?i\)(?:\\b)?{literal}", Convention.root),
        (rf"\(\?i\)(?:\\b)?{literal}\\b", Convention.word),
        (rf"(?:\\b)?{literal} \?\[:-\]", Convention.label),
    ]:
        if found := re.fullmatch(form, convention.pattern or ""):
            text = re.sub(r"\\(.)", r"\1", found[1].replace(APOSTROPHE, "'"))
            return make(text, name=convention.name)
    return convention


def _expand_all(conventions: Conventions) -> tuple[Convention, ...]:
    is_one = isinstance(conventions, str) or not isinstance(conventions, Iterable)
    given: Any = [conventions] if is_one else conventions
    return tuple(map(_expand, given))


def _expand(convention: str | Convention) -> Convention:
    if isinstance(convention, Convention):
        return convention
    if not isinstance(convention, str):
        raise DataError(f"A convention is a string or a Convention; got {convention!r}.")
    is_label = convention.endswith(":") and convention[:-1].strip()
    return (Convention.label if is_label else Convention.root)(convention, name=convention)


def _composed(text: object) -> str:
    if not isinstance(text, str) or not text.strip():
        raise DataError(f"A convention needs some text to look for; got {text!r}.")
    return unicodedata.normalize("NFC", text)


def _literal(term: str) -> str:
    return re.sub(r"\s+", r"\\s+", re.sub(APOSTROPHE, APOSTROPHE, pl.escape_regex(term)))


@lru_cache(maxsize=1024)
def _edge(character: str, boundary: str) -> str:
    return boundary if pl.Series([character]).str.contains(SPACED_WORD_CHARACTER).item() else ""


PAPER_CONVENTIONS = as_conventions(
    ["A:", "M:", "S:", "T:", "decent", "stick", "cream", "grass", "butter", "skunk"]
)
"""The ten conventions of the BeerAdvocate study."""
