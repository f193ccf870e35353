"""Protocols, suites, the plan, the runner and the results store."""
