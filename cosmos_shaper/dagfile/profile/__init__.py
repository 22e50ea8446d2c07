"""Where a DAG file's time goes."""
