"""What is slow or wrong in a DAG, as data."""
