"""The objects that stand for directives, and parsers for the keywords that a format adds.

The engine reads lit's own keywords. `lit.TestRunner` exports these classes.
"""

from __future__ import annotations

import enum

from lit._fastlit import engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


def buildPdbgCommand(msg: str, cmd: str) -> str:
    """Marks a command with the origin that its transcript shows."""
    return f"%dbg({msg}) {cmd}"


class ExpandableScriptDirective:
    """A step of a script. Its text goes on in the next line while it ends in a backslash."""

    def __init__(self, start_line_number: int, end_line_number: int, keyword: str) -> None:
        self.start_line_number = start_line_number
        self.end_line_number = end_line_number
        self.keyword = keyword

    def get_location(self) -> str:
        first, last = self.start_line_number, self.end_line_number
        return f"at line {first}" if first == last else f"from line {first} to {last}"

    def needs_continuation(self) -> bool:
        raise NotImplementedError

    def add_continuation(self, line_number: int, keyword: str, line: str) -> bool:
        """Takes the line if it continues this directive."""
        continues = self.needs_continuation() and keyword == self.keyword
        if continues:
            self.end_line_number = line_number
            self._append(line)
        return continues

    def _append(self, line: str) -> None:
        raise NotImplementedError


class CommandDirective(ExpandableScriptDirective):
    def __init__(
        self, start_line_number: int, end_line_number: int, keyword: str, line: str
    ) -> None:
        super().__init__(start_line_number, end_line_number, keyword)
        self.command = line.rstrip()

    def needs_continuation(self) -> bool:
        return self.command.endswith("\\")

    def _append(self, line: str) -> None:
        self.command = self.command[:-1] + line.rstrip()


class SubstDirective(ExpandableScriptDirective):
    """A DEFINE if `new_subst`, else a REDEFINE. It has a name and a value once it is complete."""

    name: str | None = None
    value: str | None = None

    def __init__(
        self, start_line_number: int, end_line_number: int, keyword: str, new_subst: bool, line: str
    ) -> None:
        super().__init__(start_line_number, end_line_number, keyword)
        self.new_subst = new_subst
        self.body = ""
        self._append(line)

    def needs_continuation(self) -> bool:
        return self.body.endswith("\\")

    def _append(self, line: str) -> None:
        self.body = f"{self.body[:-1].rstrip()} {line.strip()}".strip()
        if not self.needs_continuation():
            self.name, self.value = engine.call("definition", text=self.body)

    def adjust_substitutions(self, substitutions: list[Any]) -> None:
        pair = (self.name, self.value)
        if self.new_subst:
            substitutions.insert(0, pair)
        else:
            substitutions[[key for key, _ in substitutions].index(self.name)] = pair


class ParserKind(enum.IntEnum):
    TAG = 0
    COMMAND = 1
    LIST = 2
    SPACE_LIST = 3
    BOOLEAN_EXPR = 4
    INTEGER = 5
    CUSTOM = 6
    DEFINE = 7
    REDEFINE = 8


class IntegratedTestKeywordParser:
    """Gathers the lines of one keyword into a value.

    A `CUSTOM` parser is a function of the line's number, its text and the value so far.
    """

    def __init__(
        self,
        keyword: str,
        kind: ParserKind,
        parser: Callable[[int, str, Any], Any] | None = None,
        initial_value: Any = None,
    ) -> None:
        endings = {ParserKind.TAG: ".", ParserKind.CUSTOM: ":."}.get(kind, ":")
        if not keyword.endswith(tuple(endings)):
            wanted = " or ".join(map(repr, endings))
            raise ValueError(f"Keyword '{keyword}' of kind '{kind.name}' must end in {wanted}")
        if (parser is not None) != (kind == ParserKind.CUSTOM):
            raise ValueError(f"'{keyword}' needs a parser if its kind is CUSTOM, and only then")
        self.keyword = keyword
        self.kind = kind
        self.parser = parser or self._gather
        self.value = initial_value
        self.parsed_lines: list[tuple[int, str]] = []

    def getValue(self) -> Any:
        return self.value

    def parseLine(self, line_number: int, line: str) -> None:
        self.parsed_lines.append((line_number, line))
        try:
            self.value = self.parser(line_number, line, self.value)
        except ValueError as error:
            place = f"in {self.keyword} directive on test line {line_number}"
            raise ValueError(f"{error}\n{place}") from None

    def check_complete(self) -> None:
        if self.kind == ParserKind.BOOLEAN_EXPR and self.value and self.value[-1].endswith("\\"):
            raise ValueError(f"Test has unterminated '{self.keyword}' lines (with '\\')")

    def _gather(self, number: int, text: str, value: Any) -> Any:
        if self.kind == ParserKind.TAG:
            return text.strip() == "" or value
        items = [] if value is None else value
        if self.kind == ParserKind.LIST:
            items.extend(map(str.strip, text.split(",")))
        elif self.kind == ParserKind.SPACE_LIST:
            items.extend(filter(None, map(str.strip, text.split(" "))))
        elif self.kind == ParserKind.INTEGER:
            items.append(int(text))
        elif self.kind == ParserKind.BOOLEAN_EXPR:
            _add_expressions(text, items)
        else:
            self._add_step(number, text, items)
        return items

    def _add_step(self, number: int, text: str, steps: list[Any]) -> None:
        if "%(line" in text:
            text = engine.call("fill_line_numbers", text=text, line=number)
        if steps and steps[-1].add_continuation(number, self.keyword, text):
            return
        if self.kind == ParserKind.COMMAND:
            marked = buildPdbgCommand(f"{self.keyword} at line {number}", text)
            steps.append(CommandDirective(number, number, self.keyword, marked))
        else:
            is_new = self.kind == ParserKind.DEFINE
            steps.append(SubstDirective(number, number, self.keyword, is_new, text))


def _add_expressions(text: str, expressions: list[str]) -> None:
    from lit.BooleanExpression import BooleanExpression

    for item in filter(None, map(str.strip, text.split(","))):
        if expressions and expressions[-1].endswith("\\"):
            item = expressions.pop()[:-1] + item
        if item != "*" and not item.endswith("\\"):
            BooleanExpression.evaluate(item, ())
        expressions.append(item)
