"""Values only: the dbt graph, the settings, a DAG's shape and a finding."""
