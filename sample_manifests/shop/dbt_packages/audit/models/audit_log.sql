select 1 as runs
