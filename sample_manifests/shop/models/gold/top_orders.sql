select orders.id, orders.customer_id, prices.price
from {{ ref('big_orders') }} as orders, {{ ref('prices') }} as prices
