"""Questions about an existing DAG file, answered by loading it in a child process."""
