"""Python's and Airflow's ways to find code by a name, which may be that of any of the user's modules."""

IMPORTERS = frozenset(
    {
        *("import_module", "import_string", "__import__", "resolve_name"),
        *("exec_module", "load_module", "run_path", "run_module"),
    }
)
