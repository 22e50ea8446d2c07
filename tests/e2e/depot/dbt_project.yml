name: depot
version: 1.0.0
profile: depot

flags:
  send_anonymous_usage_stats: false

models:
  depot:
    +materialized: table
    +post-hook: "insert into audit.builds values ('{{ target.schema }}', '{{ this.name }}')"
