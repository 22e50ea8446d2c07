{{ config(tags=['core']) }}
-- SHOP_BREAK lets a test run make this model fail.
select customer_id, sum({{ 'no_such_column' if env_var('SHOP_BREAK', '') else 'amount' }}) as total
from {{ ref('orders') }}
group by customer_id
