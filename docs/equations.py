"""The site shows GitHub's `math` blocks as MathML, which browsers draw without a script."""

from math_core import LatexError, LatexToMathML
from pymdownx.superfences import SuperFencesException


def as_mathml(source: str, _language: str, class_name: str, *_: object, **__: object) -> str:
    try:
        math = LatexToMathML().convert_with_local_state(source, displaystyle=True)
    except LatexError as error:  # Any other error would be passed over.
        raise SuperFencesException(f"{error} in {source}") from error
    return f'<div class="{class_name}">{math}</div>'
