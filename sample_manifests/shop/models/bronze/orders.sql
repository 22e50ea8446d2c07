{{ config(tags=['core']) }}
select * from (values (1, 1, 20), (2, 1, 35), (3, 2, 120)) as orders (id, customer_id, amount)
