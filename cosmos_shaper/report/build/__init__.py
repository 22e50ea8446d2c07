"""From a result to tables and pictures."""
