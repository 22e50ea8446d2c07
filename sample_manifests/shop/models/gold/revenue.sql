{{ config(tags=['core']) }}
select sum(total) as total from {{ ref('order_totals') }}
