"""From statements to selects, and from selects to models."""
