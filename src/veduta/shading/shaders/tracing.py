"""Running a shader once, statement by statement, on values that record what is done with them."""

import ast
import builtins
import contextlib
import functools
import inspect
import os
import re
from collections.abc import Callable, Iterator, Mapping
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from veduta.shading import maths
from veduta.shading.shaders.expressions import Expressions, attribute, is_known, operate, with_part
from veduta.shading.shaders.flow import BROKEN, CONTINUED, RESULT, RETURNED, Context, Unusable, Variables
from veduta.shading.shaders.inputs import Input, Lights
from veduta.shading.shaders.material import Shader, ShaderError
from veduta.shading.shaders.sources import Definition, Source, signature_of, source_of
from veduta.shading.shaders.spellings import FOLDS, SPELLINGS
from veduta.shading.shaders.values import Scalar, UnknownValueError, Value, describe, flatten, number, truth

MAX_STEPS = 100_000
MAX_CALLS = 24  # within one another

_Comprehension = ast.ListComp | ast.GeneratorExp
_TOTAL = "the total"  # a comprehension's
_PLAIN_WORDS = {"Scalar": "a number", "Vector": "a vector", "Sampler": "a texture (use its .sample())"}
_STANDARD = os.path.dirname(ast.__file__)  # Python's own modules, such as colorsys
_LIBRARIES = "veduta", "numpy"
_READERS = "copy", "count", "get", "index", "items", "keys", "values"
_NO_SOURCE = (
    "Python kept no source text for this function, and a shader needs it to branch, to loop over the lights "
    "and to use min, max or math. Define it in a file, a notebook or `python -c`, not at a prompt, on "
    "standard input or by exec; if its file has been edited, load that again"
)


def trace(function: FunctionType, arguments: Variables, context: Context) -> Value:
    """The shader's result as four numbers. Any mistake raises a `ShaderError`."""
    if source := source_of(function):
        return _Call(context, function, source, source.definition, arguments, is_shader=True).run()
    context.guards.append(lambda: False)
    surface, *names = arguments
    return _call_unread(
        function, lambda: _as_rgba(function(arguments[surface], **{name: arguments[name] for name in names}))
    )


def _as_rgba(color: Value) -> tuple[Value, ...]:
    channels = [] if color is None else [number(each) for each in flatten(color)]
    if len(channels) not in (1, 3, 4):
        raise TypeError(f"a shader returns RGB, RGBA or one number for grey, not {describe(color)}")
    return (*(channels * 3 if len(channels) == 1 else channels), 1.0)[:4]


def _call_unread(function: FunctionType, call: Callable[[], Value]) -> Value:
    """Call a function that has no source text. Arithmetic still records itself."""
    try:
        return call()
    except Exception as error:
        code, frames = function.__code__, error.__traceback__
        line = code.co_firstlineno
        while frames:
            line, frames = frames.tb_lineno if frames.tb_frame.f_code is code else line, frames.tb_next
        is_limited = isinstance(error, UnknownValueError) or "number of lights" in str(error)
        raise ShaderError(code.co_filename, line, _NO_SOURCE if is_limited else str(error)) from error


def _package_of(value: object) -> str:
    return str(getattr(value, "__module__", type(value).__module__)).partition(".")[0]


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    is_library = _package_of(value) in _LIBRARIES
    kinds = int | float | str | None | FunctionType | BuiltinFunctionType | ModuleType
    return isinstance(value, kinds) or (callable(value) and (is_library or id(value) in SPELLINGS))


class _Call(Expressions):
    """One call of the shader, or of a function that it uses. `outer` is the call that defined that one."""

    def __init__(
        self,
        context: Context,
        function: FunctionType,
        source: Source,
        definition: Definition,
        arguments: Variables,
        *,
        outer: "_Call | None" = None,
        is_shader: bool = False,
    ) -> None:
        super().__init__(context, arguments)
        self.function, self.source, self.definition = function, source, definition
        self.outer, self.is_shader = outer, is_shader
        self.is_standard = source.path.startswith(_STANDARD) and "-packages" not in source.path

    def run(self) -> Value:
        body = self.definition.body
        statements: list[ast.stmt] = (
            body if isinstance(body, list) else [ast.copy_location(ast.Return(body), body)]
        )
        self.context.calls += 1
        if self.context.calls > MAX_CALLS:
            raise TypeError(f"calls go more than {MAX_CALLS} deep: recursion must end on a constant")
        self._block(statements)
        self.context.calls -= 1
        must_return = self.is_shader or (RESULT in self.variables and not self.is_standard)
        if must_return and self.variables[RETURNED] is not True:
            with self._blaming(statements[-1]):
                raise TypeError("the function can reach its end without a `return`")
        return self.variables.get(RESULT)

    @contextlib.contextmanager
    def _blaming(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        """Report whatever goes wrong inside at the line of `node`."""
        try:
            self.context.steps += 1
            if self.context.steps > MAX_STEPS:
                raise TypeError("the shader is too long once its loops are written out")
            yield
        except ShaderError:
            raise
        except Exception as error:
            if self.is_standard:
                raise  # the user's line is the one that called this
            cause = re.sub(
                f"'({'|'.join(_PLAIN_WORDS)})'( object)?", lambda m: _PLAIN_WORDS[m[1]], str(error)
            )
            cause = f"there is no key {cause}" if isinstance(error, KeyError) else cause
            text = self.source.lines[node.lineno - 1].strip()
            raise ShaderError(self.source.path, node.lineno, cause, text) from error

    def _block(self, statements: list[ast.stmt]) -> None:
        for place, statement in enumerate(statements):
            with self._blaming(statement):
                if self.has_left() is not False:
                    self.unless_left(functools.partial(self._block, statements[place:]))
                    return
                self._execute(statement)

    def _execute(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Expr(value):
                self.evaluate(value)
            case ast.Assign(targets, value):
                result = self.evaluate(value)
                for target in targets:
                    self._assign(target, result)
            case ast.AnnAssign(target, _, value) if value:
                self._assign(target, self.evaluate(value))
            case ast.AugAssign(target, op, value):
                self._assign(target, operate(op, self.evaluate(target), self.evaluate(value)))
            case ast.If(test, yes, no):
                self.branch(truth(self.evaluate(test)), lambda: self._block(yes), lambda: self._block(no))
            case ast.For(target, items, body, []):
                self._loop(target, self.evaluate(items), lambda: self._block(body))
            case ast.While(test, body, []):
                while self.has_left() is not True and self._holds(test):
                    self._turn(lambda: self._block(body))
                self.variables[BROKEN] = False
            case ast.Return(value):
                result = value and self.evaluate(value)
                self.variables |= {RESULT: _as_rgba(result) if self.is_shader else result, RETURNED: True}
            case ast.Break() | ast.Continue():
                self.variables[BROKEN if isinstance(statement, ast.Break) else CONTINUED] = True
            case ast.FunctionDef(name, decorator_list=[]):
                self.variables[name] = self._define(statement)
            case ast.Import() | ast.ImportFrom():
                code = compile(ast.Module([statement], []), self.source.path, "exec")
                exec(code, self.function.__globals__, self.variables)
            case ast.Pass() | ast.AnnAssign():
                pass
            case ast.For() | ast.While():
                raise TypeError("a shader's loop cannot have an `else`")
            case _:
                raise TypeError(f"a shader cannot use `{ast.unparse(statement).split()[0].rstrip(':')}`")

    def _holds(self, test: ast.expr) -> bool:
        condition = truth(self.evaluate(test))
        if isinstance(condition, Scalar) and (condition.varies or self.has_left() is not False):
            raise TypeError("this `while` might never end: write `for _ in range(limit):` with a `break`")
        return bool(condition)

    def _assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.variables[name] = value
            case ast.Tuple(targets) | ast.List(targets):
                items = list(value)
                if len(items) != len(targets):
                    raise TypeError(f"cannot unpack {len(items)} values into {len(targets)} names")
                for each, item in zip(targets, items, strict=True):
                    self._assign(each, item)
            case ast.Attribute(whole, swizzle):
                self._assign(whole, with_part(self.evaluate(whole), swizzle, value))
            case ast.Subscript(whole, index):
                self._assign(whole, with_part(self.evaluate(whole), self.evaluate(index), value))
            case _:
                raise TypeError(f"a shader cannot assign to `{ast.unparse(target)}`")

    def _loop(self, target: ast.expr, sequence: Value, body: Callable[[], None]) -> None:
        """The lights get a real loop. Any other is written out."""

        def visit(item: Value) -> None:
            with self._blaming(target):
                self._turn(lambda: (self._assign(target, item), body()))  # type: ignore[func-returns-value]

        if isinstance(sequence, Lights):
            self.for_each_light(visit)
        else:
            for item in sequence:
                visit(item)
                if self.has_left() is True:
                    break
        self.variables[BROKEN] = False

    def _turn(self, body: Callable[[], object]) -> None:
        self.unless_left(body)
        self.variables[CONTINUED] = False

    def evaluate(self, node: ast.expr) -> Value:
        with self._blaming(node):
            match node:
                case ast.Name(name):
                    return self._look_up(name)
                case ast.Attribute(value, name):
                    owner = self.evaluate(value)
                    if isinstance(owner, ModuleType):
                        return self._watch(lambda: getattr(owner, name))
                    return attribute(owner, name)
                case ast.NamedExpr(target, value):
                    self._assign(target, self.evaluate(value))
                    return self.variables[target.id]
                case ast.Lambda():
                    return self._define(node)
                case ast.ListComp() | ast.GeneratorExp():
                    return self._gather(node, [], None)
                case ast.Call(ast.Name(name), [ast.ListComp() | ast.GeneratorExp() as terms, *start], []) if (
                    name in FOLDS
                    and self._look_up(name) is getattr(builtins, name)
                    and self._is_over_lights(terms)
                ):
                    first, step = FOLDS[name]
                    return self._gather(terms, self.evaluate(start[0]) if start else first, step)
                case ast.Call(function, arguments, keywords):
                    named: Variables = {}
                    for each in keywords:
                        named |= (
                            {each.arg: self.evaluate(each.value)} if each.arg else self.evaluate(each.value)
                        )
                    return self._call(self.evaluate(function), self.evaluate_all(arguments), named)
            return self.combine(node)

    def _is_over_lights(self, node: _Comprehension) -> bool:
        # Later clauses may read the variables of earlier ones, so only their spelling can tell.
        first, *later = (each.iter for each in node.generators)
        return isinstance(self.evaluate(first), Lights) or any(
            ast.unparse(each).endswith("lights") for each in later
        )

    def _gather(
        self, node: _Comprehension, start: Value, step: Callable[[Value, Value], Value] | None
    ) -> Value:
        """Fold a comprehension's items, in a scope of its own. Without `step` they are listed."""
        inner = _Call(self.context, self.function, self.source, self.definition, {_TOTAL: start}, outer=self)

        def visit(clauses: list[Any]) -> None:
            rest = functools.partial(visit, clauses[1:])
            if not clauses:
                item, total = inner.evaluate(node.elt), inner._look_up(_TOTAL)
                inner.variables[_TOTAL] = step(total, item) if step else [*total, item]
            elif isinstance(clauses[0], ast.comprehension):
                items = inner.evaluate(clauses[0].iter)
                inner._loop(clauses[0].target, items if step else iter(items), rest)  # a list has one length
            else:
                condition = truth(inner.evaluate(clauses[0]))
                inner.branch(condition if step else bool(condition), rest, lambda: None)

        visit([clause for each in node.generators for clause in (each, *each.ifs)])
        return inner._look_up(_TOTAL)

    def _look_up(self, name: str) -> Value:
        if name in self.variables:
            if isinstance(value := self.variables[name], Unusable):
                raise TypeError(f"`{name}` {value.reason}")
            return value
        if self.outer:
            return self.outer._look_up(name)
        code, module = self.function.__code__, self.function.__globals__
        if name in code.co_varnames + code.co_cellvars:
            raise NameError(f"`{name}` is used before it is set")
        if name in code.co_freevars:
            cell = (self.function.__closure__ or ())[code.co_freevars.index(name)]
            return self._watch(lambda: cell.cell_contents)
        if name in module:
            return self._watch(lambda: module.get(name))
        if hasattr(builtins, name):
            self.context.guards.append(lambda: name not in module)
            return getattr(builtins, name)
        advice = ": import it from veduta.shading.maths" if callable(getattr(maths, name, None)) else ""
        raise NameError(f"`{name}` is not defined{advice}")

    def _watch(self, read: Callable[[], Value]) -> Value:
        """Read from outside the shader. The trace holds while that gives the same, unchangeable thing."""
        value = read()
        is_constant = _is_constant(value)
        self.context.guards.append(lambda: is_constant and read() is value)
        return value

    def _define(self, definition: Definition) -> Callable[..., Value]:
        """A function inside the shader."""
        signature = signature_of(definition, self.evaluate)

        def call(*arguments: Value, **named: Value) -> Value:
            bound = _bind(signature, arguments, named)
            return _Call(self.context, self.function, self.source, definition, bound, outer=self).run()

        return call

    def _call(self, function: Any, arguments: list[Value], named: Variables) -> Value:
        given = [*arguments, *named.values()]
        is_plain = is_known(given)
        if isinstance(function, Shader):
            function = function.function
        if isinstance(function, functools.partial):
            return self._call(function.func, [*function.args, *arguments], function.keywords | named)
        if isinstance(function, MethodType):
            return self._call(function.__func__, [function.__self__, *arguments], named)
        is_foreign = getattr(function, "__globals__", None) is not self.function.__globals__
        if isinstance(function, FunctionType) and not (is_foreign and _package_of(function) in _LIBRARIES):
            # Another module's function, given plain values, is ordinary Python and need not suit a shader.
            is_traced = not is_plain or any(isinstance(each, Input | Lights) for each in given)
            if (is_traced or not is_foreign) and (source := source_of(function)):
                bound = _bind(inspect.signature(function, follow_wrapped=False), arguments, named)
                return _Call(self.context, function, source, source.definition, bound).run()
            self.context.guards.append(lambda: False)  # what it reads is not seen
            if is_traced:
                return _call_unread(function, lambda: function(*arguments, **named))
        if id(function) in SPELLINGS:
            if is_plain:
                with contextlib.suppress(TypeError):  # as in abs((1, -1)), where a tuple means a vector
                    return function(*arguments, **named)
            return SPELLINGS[id(function)](*arguments, **named)
        is_change = isinstance(getattr(function, "__self__", None), list | dict | set)
        if is_change and self.context.conditions and function.__name__ not in _READERS:
            raise TypeError(f".{function.__name__}() cannot depend on the pixel or on the lights")
        if not callable(function):
            advice = ": use its .sample(uv)" if hasattr(type(function), "sample") else ""
            raise TypeError(
                f"{function if isinstance(function, Input) else describe(function)} cannot be called{advice}"
            )
        if not is_plain and _package_of(function) == "numpy":
            raise TypeError(f"numpy's {function.__name__} cannot be used on a shader's values")
        return function(*arguments, **named)


def _bind(signature: inspect.Signature, arguments: Any, named: Mapping[str, Value]) -> Variables:
    bound = signature.bind(*arguments, **named)
    bound.apply_defaults()
    return dict(bound.arguments)
