"""One result, rendered last, in each format."""
