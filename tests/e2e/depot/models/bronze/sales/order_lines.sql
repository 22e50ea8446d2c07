select id, audit.wait_while_held('{{ target.schema }}') as line from {{ ref('orders') }}
