"""The steps of `compare`: choosing the rows, and pairing two runs' answers for them."""
