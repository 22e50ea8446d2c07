"""The Cosmos settings under which tests compare our DAGs with plain ones."""

import pytest

from tests.support.dags import COSMOS

DETACH = {"should_detach_multiple_parents_tests": True}
new_cosmos = pytest.mark.skipif(COSMOS < (1, 15), reason="an option of Cosmos 1.15")
has_watcher = pytest.mark.skipif(COSMOS < (1, 11), reason="a mode of Cosmos 1.11")
keeps_xcom_arguments = pytest.mark.skipif(
    (1, 10) <= COSMOS < (1, 12), reason="plain Cosmos deep-copies the other task there, and fails"
)
OPTIONS = [
    {},
    DETACH,
    {"test_behavior": "none"},
    {"test_behavior": "after_all", "source_rendering_behavior": "all"},
    {"test_behavior": "build", "source_rendering_behavior": "with_tests_or_freshness"},
    {"test_behavior": "build", **DETACH},
    {"source_rendering_behavior": "all", **DETACH},
    {"source_rendering_behavior": "with_tests_or_freshness"},
    {"execution_mode": "virtualenv"},
    *(
        pytest.param(options, marks=new_cosmos)
        for options in (
            {"source_rendering_behavior": "all", "source_pruning": True},
            {"seed_rendering_behavior": "none"},
            {"seed_rendering_behavior": "render_only", "test_behavior": "build"},
            {"seed_rendering_behavior": "when_seed_changes"},
            {"execution_mode": "watcher"},
            {"execution_mode": "watcher", "test_behavior": "after_all", "source_rendering_behavior": "all"},
        )
    ),
]
