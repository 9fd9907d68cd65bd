"""A formula as one SQL query.

Only the columns that earn points are read, and an array's are named `x[0]`, `x[1]` and so on.
PostgreSQL cuts a column's name at 63 bytes, so where two classes would then share one, their
columns are numbered, as in `p_1_CLASS`. It allows 1,600 columns at once, and a model that needs
more is refused.
"""
