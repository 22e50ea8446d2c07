"""dbt's selector language."""
