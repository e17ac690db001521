"""Files and frames to one clean table and its audit. ``loading`` has the steps in order.

1. ``formats`` recognises a file, and its parser cuts it into batches of records.
2. ``parts`` reduces each batch to the fields that ``roles`` and ``choosing`` pick.
3. ``accounting`` joins the parts, and keeps, drops or sets aside each record.
"""

from snapexposure.readers.audit import Audit
from snapexposure.readers.loading import Source, load_log
from snapexposure.readers.options import Columns, Kept, ReadOptions
from snapexposure.readers.tables import load_table

__all__ = ["Audit", "Columns", "Kept", "ReadOptions", "Source", "load_log", "load_table"]
