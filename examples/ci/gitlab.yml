# .gitlab-ci.yml, with a copy of cosmos-shaper in tools/cosmos-shaper. pip also takes its git URL.
dag:
  image: python:3.11
  before_script:
    - pip install --requirement requirements.txt ./tools/cosmos-shaper
    - dbt parse
  script:
    - cosmos-shaper analyze target/manifest.json --format html --output report.html
    - cosmos-shaper check target/manifest.json --plan dags/warehouse.plan --format gitlab --output code-quality.json
  artifacts:
    when: always
    paths: [report.html]
    reports:
      codequality: code-quality.json
