"""Building nodes: materializations, tests, the scheduler and change capture."""
