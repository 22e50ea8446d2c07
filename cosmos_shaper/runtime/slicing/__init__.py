"""A worker's DAG, which holds only what its task needs."""
