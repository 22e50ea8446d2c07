"""The private names of Airflow and Cosmos that we replace."""
