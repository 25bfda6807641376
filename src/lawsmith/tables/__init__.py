"""Tables in: files as people save them, and DataFrames, to named columns of numbers with units."""

from lawsmith.tables.names import find_column, parse_units_option, split_list
from lawsmith.tables.read import read_table
from lawsmith.tables.table import Table, numeric_table

__all__ = ["Table", "find_column", "numeric_table", "parse_units_option", "read_table", "split_list"]
