"""Which rows a person should review, and which mistakes a review would miss."""
