select * from {{ ref('revenue') }} where total < 0
