"""Linked DAGs in Airflow: each DAG's part of the plan, and the sensors with which it waits for the others."""
