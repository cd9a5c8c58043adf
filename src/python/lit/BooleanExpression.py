"""Feature expressions, as in `REQUIRES: linux && !(gpu || target={{arm.*}})`.

The runner has its own parser. This one exists because suites subclass it, overriding its `parse`
methods: each of them consumes input from `token` on, and leaves its answer in `value`.
"""

from __future__ import annotations

import re

from lit._fastlit import patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Iterable, Iterator

_OPERATORS = ("(", ")", "!", "&&", "||")
_BRACED = r"\{\{(.+?)\}\}"
_TOKEN = re.compile(rf"\s*(&&|\|\||[!()]|(?:[a-zA-Z0-9_.=+-]+|{_BRACED})+)\s*")


class BooleanExpression:
    END = object()

    def __init__(self, string: str, variables: set[str]) -> None:
        variables.add("true")
        self.variables = variables
        self.tokens = self.tokenize(string)
        self.token: Any = None
        self.value: Any = None

    @staticmethod
    def evaluate(string: str, variables: Iterable[str]) -> Any:
        """Whether the expression holds when exactly `variables` are true. Raises ValueError."""
        try:
            return BooleanExpression(string, set(variables)).parseAll()
        except ValueError as error:
            raise ValueError(f"{error}\nin expression: {string!r}") from None

    @staticmethod
    def tokenize(string: str) -> Iterator[object]:
        position = 0
        while position < len(string):
            found = _TOKEN.match(string, position)
            if not found:
                raise ValueError(f"couldn't parse text: {string[position:]!r}")
            position = found.end()
            yield found[1]
        yield BooleanExpression.END

    @staticmethod
    def isMatchExpression(token: object) -> bool:
        return token is not BooleanExpression.END and token not in _OPERATORS

    def quote(self, token: object) -> str:
        return "<end of expression>" if token is self.END else repr(token)

    def accept(self, t: object) -> bool:
        """Moves past the current token if it is `t`."""
        is_next: bool = self.token == t
        if is_next and t is not self.END:
            self.token = next(self.tokens)
        return is_next

    def expect(self, t: object) -> None:
        if not self.accept(t):
            raise self._unexpected(self.quote(t))

    def _unexpected(self, wanted: str) -> ValueError:
        return ValueError(f"expected: {wanted}\nhave: {self.quote(self.token)}")

    def parseAll(self) -> Any:
        self.token = next(self.tokens)
        self.parseOR()
        self.expect(self.END)
        return self.value

    def parseOR(self) -> None:
        self.value = any(self._operands("||", self.parseAND))

    def parseAND(self) -> None:
        self.value = all(self._operands("&&", self.parseNOT))

    def _operands(self, operator: str, parse: Callable[[], None]) -> list[object]:
        values: list[object] = []
        while not values or self.accept(operator):
            parse()
            values.append(self.value)
        return values

    def parseNOT(self) -> None:
        if self.isMatchExpression(self.token):
            self.parseMATCH()
        elif self.accept("("):
            self.parseOR()
            self.expect(")")
        elif self.accept("!"):
            self.parseNOT()
            self.value = not self.value
        else:
            raise self._unexpected("'!', '(', '{{', or identifier")

    def parseMATCH(self) -> None:
        if "{{" in self.token:
            # Splitting on a group leaves the regexes at the odd positions.
            pieces = enumerate(re.split(_BRACED, self.token))
            regex = "".join(f"(?:{text})" if at % 2 else re.escape(text) for at, text in pieces)
            self.value = any(map(re.compile(regex).fullmatch, self.variables))
        else:
            self.value = self.token in self.variables
        self.token = next(self.tokens)


patches.watch(BooleanExpression)
