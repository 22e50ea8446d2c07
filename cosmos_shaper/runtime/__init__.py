"""What runs inside a DAG file. Cosmos makes every operator; this package decides how cheaply, and how many."""
