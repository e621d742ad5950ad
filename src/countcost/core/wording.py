"""Numbers and classes as people read and type them."""

import math
import re
from decimal import Decimal
from functools import lru_cache

UNDEFINED = "undefined"


def amount(value: float, digits: int = 4) -> str:
    """A cost or a count: every whole digit, and decimals up to `digits` significant ones.

    >>> amount(541906.577), amount(0.53249), amount(-3.0)
    ('541,907', '0.5325', '-3')
    """
    if math.isnan(value):
        return UNDEFINED
    if value == 0:
        return "0"
    if not 1e-6 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def about(value: float, digits: int = 3) -> str:
    """An estimate, rounded so that it claims no more than `digits` significant digits.

    >>> about(18_449.2)
    '18,400'
    """
    return amount(float(f"{value:.{digits}g}"), digits)


def percent(share: float) -> str:
    """A share as a percentage that is never rounded to 0 or 100.

    >>> percent(0.3), percent(0.00012), percent(0.9999)
    ('30%', '0.012%', '99.99%')
    """
    if math.isnan(share):
        return UNDEFINED
    digits = 3
    while share != 1 and amount(100 * share, digits) == "100" and digits < 15:
        digits += 1
    return amount(100 * share, digits) + "%"


def typed_share(value: object) -> float:
    """A number that may be typed as a percentage, or NaN if it is neither.

    >>> typed_share("5%"), typed_share(0.05)
    (0.05, 0.05)
    """
    text = str(value).strip()
    try:
        # In decimal, since 1.1 / 100 is not 0.011.
        return float(Decimal(text[:-1]).scaleb(-2) if text.endswith("%") else text)
    except (ValueError, ArithmeticError):
        return math.nan


def ratio(value: float) -> str:
    """A metric, to three decimals, or more where three would round it to 0 or 1.

    >>> ratio(0.4912), ratio(0.99996), ratio(-0.0002), ratio(1e-17)
    ('0.491', '0.99996', '-0.0002', '0.000')
    """
    if math.isnan(value):
        return UNDEFINED
    places = (p for p in range(3, 12) if abs(round(value, p)) not in (0, 1))
    decimals = next(places, 3)
    return f"{round(value, decimals) + 0.0:.{decimals}f}"


def exact(value: float) -> str:
    """A threshold, with all the digits needed to type it back in.

    >>> exact(0.41237), exact(3.0)
    ('0.41237', '3')
    """
    return repr(float(value)).removesuffix(".0")


def cases(count: float) -> str:
    """ "1 case" or "1,000 cases"."""
    return f"{amount(count)} case{'' if count == 1 else 's'}"


def capital(text: str) -> str:
    return text[0].upper() + text[1:]


# The words for a matrix of costs name each class once for every action.
@lru_cache
def a_case(label: str) -> str:
    """ "a bad case", "an ill case", or "a class 1 case" where the label is not a word."""
    if len(label) < 2 or not label[0].isalpha() or label.isupper():
        return f"a class {label} case"
    sounds_a_vowel = re.match(r"(?i)(?!eu|one|uni[^mn]|u[rst][aeiou])[aeiou]", label)
    return f"{'an' if sounds_a_vowel else 'a'} {label} case"


def class_name(label: str) -> str:
    """A class as a sentence names it.

    >>> class_name("bad"), class_name("1")
    ('bad', 'class 1')
    """
    return a_case(label).partition(" ")[2].removesuffix(" case")


def class_adjective(label: str) -> str:
    """A label as it follows a number or "to be"."""
    return label if label[0].isalpha() else f"of class {label}"


def of_class(label: str) -> str:
    """ "bad cases", or "class 1 cases" where the label is not a word."""
    return a_case(label).split(" ", 1)[1] + "s"
