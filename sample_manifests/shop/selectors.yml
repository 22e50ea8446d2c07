selectors:
  - name: orders_chain
    definition:
      union:
        - method: fqn
          value: revenue
          parents: true
        - exclude:
            - resource_type:seed
  - name: tested_silver
    definition:
      intersection:
        - tag:silver
        - union:
            - method: fqn
              value: orders
              children: true
              children_depth: 1
            - method: config.materialized
              value: ephemeral
  - name: chain_without_gold
    definition:
      union:
        - method: selector
          value: orders_chain
        - exclude:
            - path: models/gold
