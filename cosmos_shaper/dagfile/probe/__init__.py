"""What runs in the user's own Python to load a DAG file.

That Python need not have cosmos-shaper, and may be as old as 3.8. So this package imports only the standard
library, Airflow, Cosmos, and the few runtime modules that keep to the same rule.
"""
