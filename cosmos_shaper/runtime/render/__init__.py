"""Having Cosmos render a group or DAG, from nodes that are loaded once."""
