"""What the property tests share. `SENSE_TEST_EXAMPLES=20` gives each twenty times its examples."""

import faulthandler
import os
import sys
from contextlib import contextmanager, suppress

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from sense_runtime import SenseError

_HANG_SECONDS = 300

ODD_TEXTS = st.sampled_from(
    [
        *("", " ", "\n", "\0", "\ud800", "\x1b[2J", "\u202e", "\ufeff", "İß", "²", "٣", "밸브", "🙂", "a" * 300),
        *("'", '"', "\\", "%", "*", "[", "(", "{}", "[]", "~", ".", "..", "/", ":", "-", "${", "O'Neil\"; --"),
        *("null", "nan", "1e999", "-1", "0", "9" * 5_000),
    ]
)
TEXTS = ODD_TEXTS | st.text(max_size=8)
NUMBERS = st.sampled_from([0, 1, 2, 7, -1, 0.5, 1e-320, 1e308, 2**31, 2**63, 10**400, float("inf"), float("nan")])


def json_values(texts=TEXTS):
    return st.recursive(
        texts | NUMBERS | st.booleans() | st.none(),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
        max_leaves=5,
    )


def seeded(examples):
    return settings(
        max_examples=examples * int(os.environ.get("SENSE_TEST_EXAMPLES", "1")),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@contextmanager
def unless_refused():
    """Lets only a `SenseError` end the block. A hang, even in native code, ends the run with every thread's stack."""
    faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True, file=sys.__stderr__)
    try:
        with suppress(SenseError):
            yield
    finally:
        faulthandler.cancel_dump_traceback_later()


@st.composite
def mangled(draw, originals):
    """One of these files, with a few stretches overwritten, put in or cut out."""
    data = bytearray(draw(st.sampled_from(originals)))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        removed = draw(st.sampled_from([0, 1, 1, 1, 4, len(data)]))
        data[start : start + removed] = draw(st.binary(min_size=1, max_size=1) | st.binary(max_size=4))
    return bytes(data)
