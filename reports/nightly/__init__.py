"""From a history of nights to regressions: what got worse or better, and since which commit."""
