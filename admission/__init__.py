"""Admission: a chain of named plugins that may change or refuse each write."""
