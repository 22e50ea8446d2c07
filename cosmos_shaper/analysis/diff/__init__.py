"""What changes in Airflow from one plan to another."""
