"""Edits to the source of a DAG file, which keep its comments and layout."""
