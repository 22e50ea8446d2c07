"""From layers to the tasks and edges that Cosmos would make."""
