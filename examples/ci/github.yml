# .github/workflows/dag.yml, with a copy of cosmos-shaper (a submodule, say) in tools/cosmos-shaper.
# From a repository on GitHub, write `uses: OWNER/cosmos-shaper@COMMIT` instead.
name: DAG
on: pull_request
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - run: pip install --requirement requirements.txt
      - run: dbt parse
      - uses: ./tools/cosmos-shaper
        with:
          plan: dags/warehouse.plan
          arguments: |
            --max-edges=20000
