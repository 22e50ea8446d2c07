- id: cosmos-shaper-check
  name: cosmos-shaper check
  description: Judge the Cosmos DAG that dbt's manifest would give. Put a hook that runs `dbt parse` before it.
  entry: cosmos-shaper check
  args: [target/manifest.json]
  language: python
  pass_filenames: false
  always_run: true  # pre-commit matches no pattern against a deleted file
