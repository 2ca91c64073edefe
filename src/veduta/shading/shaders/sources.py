"""Finding a function's syntax tree: in its file, in a notebook's cell, or after `python -c`."""

import ast
import functools
import linecache
import sys
from types import CodeType, FunctionType
from typing import NamedTuple

Definition = ast.FunctionDef | ast.Lambda


class Source(NamedTuple):
    definition: Definition
    path: str
    lines: list[str]  # of the whole file


def source_of(function: FunctionType) -> Source | None:
    """None if Python kept no text, as for standard input and `exec`."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    lines = linecache.getlines(code.co_filename, function.__globals__)
    if not lines and function.__globals__.get("__name__") == "__main__" and sys.argv[:1] == ["-c"]:
        lines = sys.orig_argv[-len(sys.argv)].splitlines(keepends=True)
    fitting = [each for each in _definitions("".join(lines)) if _defines(each, code)]
    # Of lambdas within lambdas, the innermost comes last.
    return Source(fitting[-1], code.co_filename, lines) if fitting else None


@functools.lru_cache(16)
def _definitions(text: str) -> list[Definition]:
    try:
        return [node for node in ast.walk(ast.parse(text)) if isinstance(node, Definition)]
    except (SyntaxError, ValueError):
        return []


def _defines(definition: Definition, code: CodeType) -> bool:
    if isinstance(definition, ast.FunctionDef):
        first = min([definition.lineno, *(node.lineno for node in definition.decorator_list)])
        return (definition.name, first) == (code.co_name, code.co_firstlineno)
    if ("<lambda>", definition.lineno) != (code.co_name, code.co_firstlineno):
        return False
    # One line may hold several lambdas: this one's instructions all come from within its body.
    body = definition.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    spans = [(line, column) for line, _, column, last in code.co_positions() if line and column and last]
    return all(start <= span <= end for span in spans if span != (definition.lineno, definition.col_offset))
