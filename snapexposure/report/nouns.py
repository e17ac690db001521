"""What the page calls a log's records, and what they are about.

Every sentence is written of reviews and products, as the library's own messages are, and is
reworded as it is shown. Whatever stands in quotes is the user's, and stays.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from snapexposure.report.subject import Subject
from snapexposure.runtime.errors import DataError

_QUOTED = r"“[^”]*”|(?<!\w)'[^']*'(?!\w)|\"[^\"]*\""
_NOUN = r"\b(?P<article>[Aa] )?(?P<noun>[Rr]eview|[Pp]roduct)(?P<plural>s?)\b(?!=)"


class Nouns(NamedTuple):
    review: str = "review"
    product: str = "product"

    def reword(self, text: str) -> str:
        return re.sub(f"{_QUOTED}|{_NOUN}", self._in_place_of, text)

    def _in_place_of(self, found: re.Match[str]) -> str:
        if found["noun"] is None:
            return found[0]
        noun = getattr(self, found["noun"].lower())
        if found["plural"]:
            noun = _plural(noun)
        if found["article"]:
            noun = f"{'an' if noun[0] in 'aeio' else 'a'} {noun}"
        return noun[0].upper() + noun[1:] if found[0][0].isupper() else noun


def checked_nouns(given: Sequence[str]) -> Nouns:
    is_pair = isinstance(given, (list, tuple)) and len(given) == len(Nouns._fields)
    if not is_pair or not all(isinstance(noun, str) and noun.strip() for noun in given):
        raise DataError(
            "nouns takes two singular words, for a record and for what it is about, as in "
            f'nouns=("commit", "file") or --nouns commit,file; got {given!r}.'
        )
    return Nouns(*(noun.strip() for noun in given))


def usual_nouns(subject: Subject) -> Nouns:
    """Only what carries a rating is taken for a review."""
    if subject.reviews.frame["rating"].count():
        return Nouns()
    return Nouns("message", "thread" if subject.kinds_of("reply") else "page")


def _plural(noun: str) -> str:
    if re.search("[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("s", "x", "ch", "sh")) else f"{noun}s"
