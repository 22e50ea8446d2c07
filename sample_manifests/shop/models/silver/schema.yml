models:
  - name: prices
    latest_version: 2
    versions:
      - v: 1
      - v: 2
