from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kernrig.core.dtypes import DTypeName
from kernrig.core.errors import RigError
from kernrig.core.expressions import Expression, PerGroup

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
SCOPE = {"m": 5, "k": PerGroup((4, 0, 6)), "shape": (2, 3), "layout": "RCR", "a.dtype": DTypeName("fp16")}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cdiv(m, 2), cdiv(M, 5)", (3, 1)),
        ("max(k), min(k, 5), sum(k), cumsum(k)", (6, (4, 0, 5), 10, (4, 4, 10))),
        ("k > 0 and 12 % k == 0", (True, False, True)),
        ("12 // k if k else -1", (3, -1, 2)),
        ("shape[-1] * len(shape)", 6),
        ("layout[0] == 'R' and true", True),
        ("a.dtype in ('half', 'fp32')", True),
        ("a.dtype in ('bf16')", False),
        ("layout == 'rcr', layout in ('rrr', 'Rcr'), layout != 'rcr'", (True, True, False)),
    ],
)
def test_values(text, expected):
    assert Expression(text)(SCOPE) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("12 // k", "by zero"),
        ("max(12 // k)", "by zero"),
        ("12 % k == 0", "by zero"),
        ("a.dtype == 'fp61'", "unknown dtype"),
        ("a.dtype == fp16", 'write "fp16"'),
        ("m = 4", "'=='"),
        ("m > 4 ? 1 : 2", "x if condition else y"),
        ("cdiv(m)", "a function missing 1 required"),
        ("layout * 10**9", "not a number"),
        ("shape * 10**9", "not a number"),
        ("'%999999999d' % m", "not a number"),
        ("1 << 10**9", "too large"),
        ("(-1) ** 0.5", "not a real number"),
    ],
)
def test_mistakes(text, words):
    with pytest.raises(RigError, match=words):
        Expression(text)(SCOPE)


@pytest.mark.parametrize(
    "text",
    [
        "m.__class__",
        "a.dtype.upper()",
        "().__class__",
        "open('x')",
        "__import__('os')",
        "(lambda: 1)()",
        "[x for x in shape]",
        "(x := 1)",
        "f'{m}'",
        "max(*shape)",
        "max(shape, key=m)",
        "{1: 2}",
        "b'x'",
    ],
)
def test_python_is_out_of_reach(text):
    with pytest.raises(RigError):
        Expression(text)


BINARY = ["+", "-", "*", "//", "%", "&", "|", "<", "==", ">=", "and", "or"]
formulas = st.recursive(
    st.sampled_from(["m", "n", "0", "1", "7"]),
    lambda part: st.one_of(
        st.builds("({} {} {})".format, part, st.sampled_from(BINARY), part),
        st.builds("({} {})".format, st.sampled_from(["-", "not"]), part),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), part, part),
        st.builds("({} if {} else {})".format, part, part, part),
        st.builds("({} < {} <= {})".format, part, part, part),
    ),
    max_leaves=10,
)
small = st.integers(-3, 9)


def outcome(compute):
    try:
        return compute()
    except (RigError, ZeroDivisionError):
        return "undefined"


@seeded
@given(formulas, small, small)
def test_agrees_with_python(text, m, n):
    scope = {"m": m, "n": n}
    assert outcome(lambda: Expression(text)(scope)) == outcome(lambda: eval(text, {}, scope))


@seeded
@given(formulas, st.lists(st.tuples(small, small), min_size=1, max_size=3))
def test_over_groups_it_is_each_groups_own_value(text, groups):
    each = [outcome(lambda m=m, n=n: eval(text, {}, {"m": m, "n": n})) for m, n in groups]
    together = outcome(lambda: Expression(text)(dict(zip("mn", map(PerGroup, zip(*groups, strict=True)), strict=True))))
    if "undefined" in each:
        assert together == "undefined"
    else:
        assert (list(together) if isinstance(together, PerGroup) else [together] * len(groups)) == each


TOKENS = [
    *SCOPE,
    *BINARY,
    *"()[],.-'",
    "**",
    "<<",
    "/",
    "9",
    "1e308",
    "'x'",
    "if",
    "else",
    "in",
    "sum(",
    "cdiv(",
    "abs(",
]


@seeded
@given(st.lists(st.sampled_from(TOKENS), max_size=7))
def test_no_text_raises_anything_but_a_message(tokens):
    with suppress(RigError):
        assert isinstance(Expression(" ".join(tokens))(SCOPE), int | float | str | tuple)
