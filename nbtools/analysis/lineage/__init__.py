"""Where columns come from and go to, and the graph of nodes."""
