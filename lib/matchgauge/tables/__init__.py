"""The one door through which files and frames come in.

table = read_table("places.csv", encoding="utf-8")
name = table.require("name", ["name"], option="--name", given=None)
table.to_arrow()                  # every column as text, in file order
table.numbers(table.find(["hits"]), whole=True)
"""

from matchgauge.tables.database import workspace
from matchgauge.tables.reading import Source, is_spark, is_table, read_table, source_name
from matchgauge.tables.table import Column, Table

__all__ = [
    "Column",
    "Source",
    "Table",
    "is_spark",
    "is_table",
    "read_table",
    "source_name",
    "workspace",
]
