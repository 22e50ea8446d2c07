name: shop
version: 1.0.0
profile: shop
flags:
  send_anonymous_usage_stats: false
models:
  shop:
    +materialized: table
    bronze:
      +tags: [bronze]
    silver:
      +tags: [silver]
    gold:
      +tags: [gold]
