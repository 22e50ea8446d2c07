import pytest

from cosmos_shaper.dagfile.probe.marks import READS_TASKS
from cosmos_shaper.dagfile.probe.words import jinja_in, marks_in


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("a {{b}}, c {% if d %} e", "b\n if d %"),
        ("{{ {1: {2: {3: 4}}}[a] }} b", " {1: {2: {3: 4}}}[a] "),
        ("{{ a | replace('}', '') ~ b }} c", " a | replace('}', '') ~ b "),
        ("{'a': {'b': '{{ c }}', 'd': 1}}", " c "),
        ("{{ a | replace('}}', '') ~ b }} c", " a | replace('}}', '') ~ b "),
        ("{{ '{' }} c", " '{' "),
        ("{{ never closed", " never closed"),
    ],
)
def test_the_inside_of_templates(text, found):
    assert jinja_in(text) == found


def test_a_filter_that_reads_the_tasks():
    assert READS_TASKS in marks_in("{{ [dag] | map(attribute='task_ids') | list }}")
