"""Checking that a translation has the numbers of its source."""

import re

# Not decades such as "1990s", a Chinese month, or the hour in "7 pm": those may rightly change.
NUMBER = re.compile(r"(?<![0-9A-Za-z])(?<!\d[.,:])(?!1?\d ?(?:pm|p\.m|月))\d++(?:[.,:]\d++)*+(?!'?s\b)")
_THOUSANDS = re.compile(r"(?<=\d)[.,'’\s](?=\d{3}(?!\d))")
_DIGITS = re.compile(r"\d+")
_TIME = re.compile(r"\d\d?:(\d\d)")


def lost_numbers(source: str, translation: str) -> set[str]:
    """The numbers of `source` that are not in `translation`, however it groups their digits."""
    if not (numbers := NUMBER.findall(source)):
        return set()
    written = {*_DIGITS.findall(translation), *_DIGITS.findall(_THOUSANDS.sub("", translation))}

    def is_there(number: str) -> bool:
        if time := _TIME.fullmatch(number):  # the hour may be on another clock
            return time[1] in written
        return any(written.issuperset(_DIGITS.findall(form)) for form in (number, _THOUSANDS.sub("", number)))

    return {number for number in numbers if not is_there(number)}
