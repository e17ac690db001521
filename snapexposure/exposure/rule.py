"""The rule that says which reviews a review is exposed to, and how strongly."""

from __future__ import annotations

from dataclasses import dataclass

from snapexposure.runtime.errors import require_between, require_count, require_type


@dataclass(frozen=True)
class ExposureRule:
    """Which edges exist, and their weights.

    An edge runs from review x to a strictly later review r. A *user* edge joins reviews by one
    user and weighs ``gap ** -user_decay``, the gap in seconds. A *product* edge joins reviews of
    one product at distance ``d <= page_size`` and weighs ``exp(-product_decay * d)``, where d is
    1 plus the number of that product's reviews strictly between the two in time.
    """

    page_size: int = 25
    user_decay: float = 1.0
    product_decay: float = 1.0

    def __post_init__(self) -> None:
        require_count("page_size", self.page_size)
        # The upper bounds keep every review's total weight within floating point.
        require_between("user_decay", self.user_decay, 0, 10)
        require_between("product_decay", self.product_decay, 0, 100)
        # Plain Python numbers can be saved as JSON and compile each kernel only once.
        object.__setattr__(self, "page_size", min(int(self.page_size), 2**31 - 1))
        object.__setattr__(self, "user_decay", float(self.user_decay))
        object.__setattr__(self, "product_decay", float(self.product_decay))


DEFAULT_RULE = ExposureRule()


def checked_rule(rule: ExposureRule | None) -> ExposureRule:
    """The caller's rule; None is the default one."""
    if rule is None:
        return DEFAULT_RULE
    require_type("rule", rule, ExposureRule, way_out="Write rule=sx.ExposureRule(page_size=10).")
    return rule
