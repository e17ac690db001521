"""Scraped text as its readers saw it: without HTML tags and entities."""

from __future__ import annotations

import html
from html.entities import html5

import polars as pl

from snapexposure.readers.strings import change_where, replace_matches, trimmed

_ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
_ATTRIBUTES = r"""(?:\s+[a-z-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s<>]*))*\s*/?"""
# Only real tags go: reviewers also write "<puke>" and "<3".
_BREAK = rf"(?i)</?(?:br|p|div|li|ul|ol|hr|blockquote|h[1-6]){_ATTRIBUTES}>"
_INLINE = rf"(?i)</?(?:a|b|i|u|em|strong|span|font|img|input|sub|sup){_ATTRIBUTES}>"


def clean_text(text: pl.Series) -> pl.Series:
    r"""Resolve entities, turn HTML breaks into line feeds and drop formatting tags.

    >>> clean_text(pl.Series(["Gold.<br />A&#58; <b>cream</b> &amp; oak <3"])).item()
    'Gold.\nA: cream & oak <3'
    """
    text = change_where(change_where(text, _ENTITY, _resolve), "<", _untag)
    text = change_where(text, "[\xa0\xad]", _plain_spacing)
    return trimmed(change_where(text, r"[^\x00-\u02ff]", lambda odd: odd.str.normalize("NFC")))


def _resolve(text: pl.Series) -> pl.Series:
    escaped_once = text.str.replace_all("&(?:amp;)+", "&")  # Scrapers often escape twice.
    return replace_matches(escaped_once, _ENTITY, _character)


def _character(entity: str) -> str:
    return html.unescape(entity) if entity[1] == "#" else html5.get(entity[1:], entity)


def _plain_spacing(text: pl.Series) -> pl.Series:
    return text.str.replace_many(["\N{NO-BREAK SPACE}", "\N{SOFT HYPHEN}"], [" ", ""])


def _untag(text: pl.Series) -> pl.Series:
    return text.str.replace_all(_BREAK, "\n").str.replace_all(_INLINE, "")
