"""The plan: one file that carries a shaped DAG from CI to Airflow."""
