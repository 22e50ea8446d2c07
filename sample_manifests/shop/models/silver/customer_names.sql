{{ config(tags=['core']) }}
select id, upper(name) as name from {{ ref('customers') }}
