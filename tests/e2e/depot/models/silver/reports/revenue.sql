select count(*) from {{ ref('order_lines') }}, {{ ref('customers') }}
