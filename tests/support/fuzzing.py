"""Odd text and odd JSON, made of the words that selectors and plans use."""

from hypothesis import strategies as st

WORDS = (
    "tag path fqn source config config.meta package file group resource_type orders models shop bronze 1 99999999999"
)
PIECES = st.sampled_from([*WORDS.split(), *"+@,:.*?[]!-/\\ \n\0é", "**", "--", "[z-a]"])
TEXTS = st.lists(PIECES, max_size=8).map("".join)
KEYS = "union intersection exclude method value parents children parents_depth childrens_parents selector tag"
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 3) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=8,
)
