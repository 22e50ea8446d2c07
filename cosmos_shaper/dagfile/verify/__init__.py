"""Whether two DAG files make the same DAGs."""
