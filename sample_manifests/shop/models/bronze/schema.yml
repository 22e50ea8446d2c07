sources:
  - name: warehouse
    database: system
    schema: information_schema
    tables:
      - name: tables
        config:
          loaded_at_field: now()
          freshness:
            warn_after: {count: 1, period: day}
      - name: columns
        columns:
          - name: column_name
            data_tests: [not_null]
models:
  - name: orders
    columns:
      - name: id
        data_tests: [unique]
