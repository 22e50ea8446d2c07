- id: cosmos-shaper-check
  name: cosmos-shaper check
  description: Judge the Cosmos DAG that dbt's manifest would give. Put a hook that runs `dbt parse` before it.
  entry: cosmos-shaper check
  args: [target/manifest.json]
  language: python
  pass_filenames: false
  files: \.(sql|py|csv|ya?ml|plan|toml)$
