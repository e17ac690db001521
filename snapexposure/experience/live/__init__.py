"""Keeping a fitted model current, in one pass over the ratings that it has not seen."""
