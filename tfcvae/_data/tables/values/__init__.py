"""This package converts a column's cells to numbers, dates, categories or text.

Other rows may turn a row's refusal into a reading, but never one value into another. A cell that
contradicts a flag or the training file is refused. The exception is a decimal point that was
learned from a file without semicolons, which doesn't bind a file with them.

Zero-padded digits are codes, except under a name such as `hour` or `month`, or where many values
share one width and the name isn't a code's. Runs of release 0.1 remember no units, and runs of 0.1
and 0.2 read two-digit years as 1969 to 2068.
"""
