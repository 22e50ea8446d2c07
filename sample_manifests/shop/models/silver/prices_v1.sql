select code as country, 10 as price from {{ ref('countries') }}
