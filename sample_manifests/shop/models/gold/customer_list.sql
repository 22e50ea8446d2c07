{{ config(tags=['core'], materialized='view') }}
select name from {{ ref('customer_names') }}
