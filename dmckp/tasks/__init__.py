"""All that depends on the target: its encoding, subproblems, final machines and metrics."""
