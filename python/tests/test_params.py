import enum
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal, Optional

import pytest

from sheaf._params import parse, spell


class Mode(enum.Enum):
    FAST = "quick"
    EXACT = 2


@pytest.mark.parametrize(
    ("annotation", "text", "value"),
    [
        (str, "a=b, c", "a=b, c"),
        (int, "-7", -7),
        (float, "1e3", 1000.0),
        (bool, "False", False),
        (bool, "yes", True),
        (Decimal, "10.50", Decimal("10.50")),
        (date, "2026-01-05", date(2026, 1, 5)),
        (datetime, "2026-01-05T10:15", datetime(2026, 1, 5, 10, 15)),
        (time, "10:15", time(10, 15)),
        (Path, "models/a.bin", Path("models/a.bin")),
        (Optional[int], "", None),  # noqa: UP045
        (Path | None, "", None),
        (str | None, "", ""),
        (int | str, "seven", "seven"),
        (Annotated[int, "words"], "7", 7),
        (Literal["a", 2], "2", 2),
        (Mode, "FAST", Mode.FAST),
        (Mode, "2", Mode.EXACT),
        (list[int], "1,2", [1, 2]),
        (list[str], '"a,b","""",""', ["a,b", '"', ""]),
        (list, "", []),
    ],
)
def test_text_becomes_the_annotations_type_and_text_again(annotation, text, value):
    assert repr(parse(text, annotation)) == repr(value)
    assert repr(parse(spell(value), annotation)) == repr(value)


@pytest.mark.parametrize(
    ("annotation", "text", "message"),
    [
        (int, "1.5", "'1.5' is not a valid int"),
        (int | None, "x", "'x' is not a valid int"),
        (Decimal, "ten", "not a valid Decimal"),
        (bool, "maybe", "not one of true"),
        (date, "5/1/26", "not a valid date"),
        (Literal["a", "b"], "c", "not one of a, b"),
        (list[int], "1,x", "'x' is not"),
        (list[str], '"a', "not a list"),
        (dict, "{}", "cannot be of type dict"),
        (list[Path], "a", "cannot be a list of paths"),
    ],
)
def test_other_text_is_refused(annotation, text, message):
    with pytest.raises((TypeError, ValueError), match=message):
        parse(text, annotation)
