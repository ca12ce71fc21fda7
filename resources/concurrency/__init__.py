"""Greenlets, threads and slots. No other package names them, and on a plain thread every call here simply blocks."""
