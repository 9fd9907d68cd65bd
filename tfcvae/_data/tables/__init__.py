"""This package reads a saved table in steps: its file, its grid, its cells, its columns' types.

A layout is mended, with a notice, only where one reading is clear. That holds for titles, dashes
under the header, repeated headers, lines that sum the columns up, and lines with too few cells. A
second header, a first line that may be data, a line with too many cells, an unclosed quote, two
different columns of one name, and formulas with no saved result are refused.

Messages and `--skip-rows` count a file's lines, a sheet's rows and a JSON list's records from 1.
They count the rows of Parquet, of statistical files and of a table in memory from 0.
"""
