"""Finding the words, phrases and labels that users took up, or gave up."""

from snapexposure.discovery.result import Discovery
from snapexposure.discovery.search import discover_conventions

__all__ = ["Discovery", "discover_conventions"]
