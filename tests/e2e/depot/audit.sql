-- What the test puts in the warehouse first. Each case builds in the schema of its name.
create schema audit;
create table audit.builds (schema_name text, model text);

-- `orders` divides by the next value, so it fails once where that starts at 0.
create sequence audit.flaky minvalue 0;
create sequence audit.killed minvalue 0;
create sequence audit.failing;
create sequence audit.plain;

-- `order_lines` waits while its schema is listed, which gives the test time to kill its worker.
create table audit.held as select 'killed' as schema_name;
create function audit.wait_while_held(name text) returns int language plpgsql as $$
begin
    while exists (select from audit.held where schema_name = name) loop
        perform pg_sleep(0.2);
    end loop;
    return 1;
end $$;
