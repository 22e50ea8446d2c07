select 1 / nextval('audit.{{ target.schema }}') as id, '{{ target.schema }}'::text as origin
