"""From a table as somebody saved it to typed columns: file, then grid, then cells, then kinds."""
