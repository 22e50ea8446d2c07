select code as country, 12 as price from {{ ref('countries') }}
