select * from {{ source('warehouse', 'tables') }}
