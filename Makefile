# Each environment under .venvs/ is made on first use, from its pinned file under requirements/.
PYTHON ?= python3
STACKS := airflow33 airflow211 airflow26
OTHER_STACKS := airflow32 airflow31 airflow30 airflow210 airflow29 airflow28 airflow27
EQUIVALENCE := $(addprefix tests/runtime/,plan/test_same_as_cosmos.py plan/test_reshaped.py batches/test_rendering.py \
	render/test_drop_in.py patches/test_tuning.py slicing/test_forms.py slicing/test_generated_files.py \
	slicing/test_safety.py slicing/test_run_time_questions.py wiring/test_buffer_repair.py \
	wiring/test_buffer_rule.py test_examples.py)
SHORT_DAGFILE := $(addprefix tests/dagfile/,probe verify/test_proof.py init/test_init.py \
	$(addprefix verify/test_verify.py::test_,each_kind_of_difference a_sliced_plan_in_another_checkout \
	a_worker_that_gets_another_task what_a_file_does_after_a_slow_join_to_a_library_and_in_a_subdag))
UV := .venvs/uv/bin/uv

export AIRFLOW__COSMOS__ENABLE_TELEMETRY := False
export DBT_SEND_ANONYMOUS_USAGE_STATS := false
export DO_NOT_TRACK := 1

ready = $(foreach name,$(1),.venvs/$(name)/.ready)

.PHONY: demo test test-stacks test-stacks-short test-versions test-containers test-virtualenv test-3.0-short e2e e2e-short lint bench samples clean
.PRECIOUS: .venvs/%/.ready

demo: $(call ready,airflow33)
	@.venvs/airflow33/bin/python -m benchmarks.demo

test: $(call ready,airflow33 dbt)
	.venvs/airflow33/bin/pytest -q $(ARGS)

# What depends on Airflow, Cosmos or Typer, on the two older stacks.
test-stacks: test-airflow211 test-airflow26

# The part of that which CI has time for.
test-stacks-short: short-airflow211 short-airflow26

short-%: $(call ready,% dbt)
	.venvs/$*/bin/pytest -q tests/runtime $(SHORT_DAGFILE) tests/cli -k "not real_graphs"

# The same DAG as plain Cosmos, with each pass and as the scheduler reads it back, on every other version that we claim.
test-versions:
	$(MAKE) --keep-going $(addprefix test-,$(OTHER_STACKS)) ARGS='$(EQUIVALENCE) -k "not real_graphs"'

# The commands of batches in the docker and kubernetes modes.
test-containers: $(call ready,airflow33-containers)
	.venvs/airflow33-containers/bin/pytest -q tests/runtime/batches/test_containers.py

# Batches that run in virtualenv mode, for which Cosmos installs dbt with pip.
test-virtualenv: $(call ready,airflow33 dbt)
	VIRTUALENV_REQUIREMENTS="$$(grep -E '^dbt-(core|duckdb)==' requirements/dbt.txt)" \
		.venvs/airflow33/bin/pytest -q tests/runtime/batches/test_running.py -k retry

# Airflow 3.0 alone reads groups back in its own way.
test-3.0-short: $(call ready,airflow30)
	.venvs/airflow30/bin/pytest -q tests/runtime/plan/test_reshaped.py tests/runtime/test_examples.py -k "not real_graphs"

test-%: $(call ready,% dbt)
	.venvs/$*/bin/pytest -q $(or $(ARGS),tests/runtime tests/dagfile tests/cli tests/config tests/report)

# A real scheduler runs real dbt. PostgreSQL is Airflow 2's database, and the warehouse of the batches.
e2e: $(call ready,airflow33 airflow211 airflow33-celery dbt dbt-postgres)
	.ci/debian postgresql redis-server
	.venvs/airflow33/bin/pytest -q tests/e2e
	.venvs/airflow211/bin/pytest -q tests/e2e
	E2E_CELERY=1 .venvs/airflow33-celery/bin/pytest -q tests/e2e/test_batches.py

# The one run that shows what a careless slice would do on Airflow 2.
e2e-short: $(call ready,airflow211 dbt)
	.ci/debian postgresql
	E2E_DAGS=plan_broken .venvs/airflow211/bin/pytest -q tests/e2e/test_live.py

lint: $(call ready,dev)
	.venvs/dev/bin/ruff check .
	.venvs/dev/bin/ruff format --check .
	.venvs/dev/bin/mypy
	.venvs/dev/bin/lint-imports

bench: $(call ready,$(STACKS) $(if $(filter run%,$(ARGS)),airflow33-celery dbt-postgres))
	@$(if $(filter run%,$(ARGS)),.ci/debian postgresql)
	@.venvs/airflow33/bin/python -m benchmarks $(ARGS)

samples: $(call ready,dev dbt)
	.venvs/dev/bin/python sample_manifests/refresh.py .venvs/dbt/bin/dbt

clean:
	rm -rf .venvs build

$(UV): requirements/uv.txt
	$(PYTHON) -m venv .venvs/uv
	.venvs/uv/bin/pip install --quiet --requirement $<
	@touch $@

.venvs/%/.ready: requirements/%.txt pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python 3.11 $(@D)
	$(UV) pip install --quiet --compile-bytecode --python $(@D) --requirement $< $(if $(filter dbt%,$*),,--editable .)
	@touch $@
