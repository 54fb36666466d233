"""Cases, the registry, suites, the harness and the store."""
