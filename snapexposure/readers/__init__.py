"""Turning files and frames into one clean table of reviews.

``files`` opens a shard, and ``formats`` picks its parser (``blocks``, ``literals``, ``delimited``
or ``frames``), which yields ``batches``. ``scanning`` reduces each batch to a few values a record.
``accounting`` joins the shards, reads their ``times``, drops duplicates and writes the ``audit``.
"""

from snapexposure.readers.audit import Audit
from snapexposure.readers.loading import Source, load_log, load_table
from snapexposure.readers.options import Columns, Kept, read_options

__all__ = ["Audit", "Columns", "Kept", "Source", "load_log", "load_table", "read_options"]
