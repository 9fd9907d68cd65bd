"""The changes that `edit` can make."""
