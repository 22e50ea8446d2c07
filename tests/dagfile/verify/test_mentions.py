import pytest

from cosmos_shaper.dagfile.verify.mentions import names_in, words_in


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("sql/step_%02d.sql", ".sql"),
        ("%(table)s.sql", ".sql"),
        ("cat ${CONFIG:-settings.yml}", "settings.yml"),
        ("cat ${CONFIG-settings.yml}", "settings.yml"),
        ("awk -fprogram.awk", "program.awk"),
    ],
)
def test_a_file_s_name_or_ending_beside_a_placeholder_or_an_option(text, name):
    assert name in {found for word in words_in(text) for found in names_in(word)}
