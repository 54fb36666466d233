"""Frozen layers on overlapping subdomains."""
