"""The steps of --batch-size: who may share a task, what it is called, where tests run, and what dbt is told."""
