"""Nodes, their configuration, the graph that they form, and selection from it."""
