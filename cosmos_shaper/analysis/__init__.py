"""The planner from end to end, and what a command reports of it."""
