"""Findings gathered by their cause, which is how people read them."""
