{{ config(tags=['core'], meta={'owner': 'crm'}) }}
select * from (values (1, 'north', 'NL'), (2, 'south', 'PT')) as customers (id, name, country)
