"""Changes to a shape that are asked for by name."""
