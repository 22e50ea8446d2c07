select 1 as id, null::text as email
