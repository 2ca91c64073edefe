"""Finding a function's syntax tree: in its file, in a notebook's cell, or after `python -c`."""

import ast
import functools
import linecache
import sys
import weakref
from collections.abc import Callable
from inspect import Parameter, Signature
from types import CodeType, FunctionType
from typing import NamedTuple

Definition = ast.FunctionDef | ast.Lambda


class Source(NamedTuple):
    definition: Definition
    path: str
    lines: list[str]  # of the whole file


_sources: weakref.WeakKeyDictionary[FunctionType, Source | None] = weakref.WeakKeyDictionary()


def source_of(function: FunctionType) -> Source | None:
    """None if Python kept no text, as for standard input and `exec`. It is read once: files get edited."""
    if function not in _sources:
        _sources[function] = _read(function)
    return _sources[function]


def _read(function: FunctionType) -> Source | None:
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


def signature_of(definition: Definition, evaluate: Callable[[ast.expr], object]) -> Signature:
    """The signature of a function that Python itself never defines. `evaluate` gives its defaults."""
    given = definition.args
    defaults = dict(zip((given.posonlyargs + given.args)[::-1], given.defaults[::-1], strict=False))
    defaults |= {name: node for name, node in zip(given.kwonlyargs, given.kw_defaults, strict=True) if node}
    groups = {
        Parameter.POSITIONAL_ONLY: given.posonlyargs,
        Parameter.POSITIONAL_OR_KEYWORD: given.args,
        Parameter.VAR_POSITIONAL: [given.vararg] if given.vararg else [],
        Parameter.KEYWORD_ONLY: given.kwonlyargs,
        Parameter.VAR_KEYWORD: [given.kwarg] if given.kwarg else [],
    }
    return Signature(
        [
            Parameter(
                name.arg, kind, default=evaluate(defaults[name]) if name in defaults else Parameter.empty
            )
            for kind, names in groups.items()
            for name in names
        ]
    )
