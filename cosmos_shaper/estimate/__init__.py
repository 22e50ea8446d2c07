"""What a shape costs to load and to run."""
