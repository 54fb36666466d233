"""The operations behind the command line, as plain functions."""
