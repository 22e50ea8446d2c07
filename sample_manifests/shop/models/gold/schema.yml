models:
  - name: top_orders
    columns:
      - name: price
        data_tests:
          - relationships:
              arguments: {to: "ref('prices')", field: price}
exposures:
  - name: board
    type: dashboard
    owner: {name: finance}
    depends_on: ["ref('revenue')"]
