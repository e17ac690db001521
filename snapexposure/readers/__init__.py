"""Files and frames to one clean table: ``formats`` parses, then ``scanning``, ``accounting``."""

from snapexposure.readers.audit import Audit
from snapexposure.readers.loading import Source, load_log
from snapexposure.readers.options import Columns, Kept, ReadOptions
from snapexposure.readers.tables import load_table

__all__ = ["Audit", "Columns", "Kept", "ReadOptions", "Source", "load_log", "load_table"]
