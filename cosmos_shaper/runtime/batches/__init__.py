"""A plan's batches as Airflow tasks: how Cosmos comes to make them, and what they do on a worker."""
