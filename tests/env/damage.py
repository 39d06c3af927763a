"""Hypothesis strategies that damage a JSON file, as text and as a value."""

import copy
import json

from hypothesis import strategies as st

_WORDS = st.sampled_from(["layout", "columns", "stock", "tableau piles", "deal", "AS", "draw"])
_TEXT = _WORDS | st.text(max_size=5)
_ANY_VALUE = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXT, inner, max_size=3),
    max_leaves=6,
)


@st.composite
def _with_a_part_replaced(draw, value):
    holder = outermost = [copy.deepcopy(value)]
    key = 0
    for _ in range(draw(st.integers(0, 4))):
        inner = holder[key]
        if isinstance(inner, dict | list):
            keys = list(inner) if isinstance(inner, dict) else range(len(inner))
            holder, key = inner, draw(st.sampled_from(keys))
    holder[key] = draw(_ANY_VALUE)
    return json.dumps(outermost[0]).encode()


@st.composite
def _with_bytes_spliced(draw, value):
    data = json.dumps(value, indent=draw(st.sampled_from([None, 1]))).encode()
    start = draw(st.integers(0, len(data)))
    end = start + draw(st.sampled_from([0, 1, 5, len(data)]))
    patch = draw(st.binary(max_size=3) | st.text('[]{}",:\\\n 0', max_size=3).map(str.encode))
    return data[:start] + patch + data[end:]


def damaged_files(value):
    return _with_a_part_replaced(value) | _with_bytes_spliced(value) | st.binary(max_size=20)
