"""The steps of [[dags]]: the order among the DAGs, and which of them runs each test."""
