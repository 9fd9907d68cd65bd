"""The command line: argument parsing and printing, a file a verb."""
