version: 2
models:
  - name: customers
    columns:
      - name: email
        data_tests:
          - not_null: {name: has_email, config: {severity: warn}}
  - name: orders
    columns:
      - name: origin
        data_tests:
          - accepted_values: {name: known_origin, arguments: {values: [flaky, killed, plain]}}
