"""From a paper's file and stored runs to verdicts on its claims."""
