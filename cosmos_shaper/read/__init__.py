"""From dbt's output to a graph."""
