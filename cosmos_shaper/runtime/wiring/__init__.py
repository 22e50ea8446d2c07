"""Joins between groups and tasks, and their buffers."""
