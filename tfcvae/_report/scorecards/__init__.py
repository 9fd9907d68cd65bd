"""Cards over columns, as the page and the figures draw them."""
