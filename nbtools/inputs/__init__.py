"""Files and frames, read into typed rows that an engine can load."""
