"""Cells, folders and notebooks become nodes here; export goes the other way."""
