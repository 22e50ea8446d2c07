"""From a DAG file to the config of a plan, and the code that loads that plan."""
