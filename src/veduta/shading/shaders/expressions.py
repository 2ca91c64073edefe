"""Evaluating Python's expressions, with tuples as vectors and with conditions that pixels disagree about."""

import ast
import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from veduta.shading import maths
from veduta.shading.shaders.flow import Flow
from veduta.shading.shaders.spellings import SPELLINGS, multiply_matrices
from veduta.shading.shaders.values import (
    Operand,
    Scalar,
    Value,
    Vector,
    choose,
    either,
    is_number,
    is_vector,
    negate,
    operand,
    truth,
)

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
}


def is_known(value: Value) -> bool:
    """Whether ordinary Python can work with `value`."""
    return all(map(is_known, value)) if isinstance(value, tuple | list) else not isinstance(value, Operand)


def operate(node: ast.AST, *operands: Value) -> Value:
    """Apply the operator that `node` stands for."""
    if isinstance(node, ast.Not):
        return negate(truth(*operands))
    if isinstance(node, ast.In | ast.NotIn):
        item, items = operands
        if is_known(operands):
            found = item in items
        else:
            found = functools.reduce(either, (truth(item == each) for each in items), False)
        return found if isinstance(node, ast.In) else negate(found)
    if isinstance(node, ast.MatMult) and not is_known(operands):
        return multiply_matrices(*operands)
    if isinstance(node, ast.Add) and any(isinstance(each, tuple) and len(each) == 1 for each in operands):
        return tuple(item for each in operands for item in each)  # as in rgb + (alpha,)
    is_plain = is_known(operands) and (
        isinstance(node, ast.cmpop) or any(isinstance(each, np.ndarray) for each in operands)
    )
    if not is_plain and not isinstance(node, ast.Is | ast.IsNot):
        operands = tuple(operand(each) if is_vector(each) else each for each in operands)
    return _OPERATORS[type(node)](*operands)


def _item(items: Value, index: Value) -> Value:
    """An index that differs between pixels is rounded down, and held to the ends."""
    if not isinstance(index, Scalar):
        return items[index]
    index = maths.where(index < 0, index + len(items), index)
    result = items[0]
    for place in range(1, len(items)):
        result = choose(index >= place, items[place], result)
    return result


class Expressions(Flow):
    """The expressions that need nothing but the values of their parts."""

    def evaluate(self, node: ast.expr) -> Value:
        raise NotImplementedError

    def evaluate_all(self, nodes: list[ast.expr]) -> list[Value]:
        values: list[Value] = []
        for node in nodes:
            values.extend(
                self.evaluate(node.value) if isinstance(node, ast.Starred) else [self.evaluate(node)]
            )
        return values

    def combine(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value):
                return value
            case ast.Tuple(items):
                return tuple(self.evaluate_all(items))
            case ast.List(items):
                return self.evaluate_all(items)
            case ast.Dict(keys, items) if all(keys):
                return dict(
                    zip(self.evaluate_all([*filter(None, keys)]), self.evaluate_all(items), strict=True)
                )
            case ast.UnaryOp(op, value):
                return operate(op, self.evaluate(value))
            case ast.BinOp(left, op, right):
                return operate(op, self.evaluate(left), self.evaluate(right))
            case ast.BoolOp(op, items):
                return self._connect(isinstance(op, ast.And), items)
            case ast.Compare(left, ops, others):
                return self._compare(self.evaluate(left), ops, others)
            case ast.IfExp(test, yes, no):
                condition = truth(self.evaluate(test))
                return self._pick(condition, lambda: self.evaluate(yes), lambda: self.evaluate(no))
            case ast.Subscript(value, index):
                return _item(self.evaluate(value), self.evaluate(index))
            case ast.Slice(low, high, step):
                return slice(*(each and self.evaluate(each) for each in (low, high, step)))
        raise TypeError(f"a shader cannot use `{ast.unparse(node)}`")

    def _pick(self, condition: Value, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
        if not isinstance(condition, Scalar):
            return yes() if condition else no()
        values: list[Value] = []  # a branch, since either side may assign with :=
        self.branch(condition, lambda: values.append(yes()), lambda: values.append(no()))
        return choose(condition, *values)

    def _connect(self, is_and: bool, nodes: list[ast.expr]) -> Value:
        first = self.evaluate(nodes[0])
        if len(nodes) == 1:
            return first
        rest, stop = functools.partial(self._connect, is_and, nodes[1:]), lambda: first
        return self._pick(truth(first), *((rest, stop) if is_and else (stop, rest)))

    def _compare(self, left: Value, ops: list[ast.cmpop], others: list[ast.expr]) -> Value:
        right = self.evaluate(others[0])
        result = operate(ops[0], left, right)
        if len(ops) == 1:
            return result
        return self._pick(truth(result), lambda: self._compare(right, ops[1:], others[1:]), lambda: False)


def attribute(owner: Value, name: str) -> Value:
    if is_vector(owner) and not hasattr(owner, name):
        if name in ("all", "any", "clip", "dot", "max", "mean", "min", "round", "sum"):  # an array's methods
            return functools.partial(SPELLINGS[id(getattr(np, name))], operand(owner))
        return getattr(operand(owner), name)
    if is_number(owner) and not hasattr(owner, name):
        raise AttributeError(f"a number has no .{name}")
    return getattr(owner, name)


def with_part(whole: Value, part: Value, value: Value) -> Value:
    """A copy of a vector or a list, with `value` at `part`: an index, a slice or a swizzle."""
    if isinstance(whole, list) and isinstance(part, int):
        changed = list(whole)
        changed[part] = value
        return changed
    if not is_vector(whole):
        raise TypeError("a shader can change only its own variables, vectors and lists")
    components = list(operand(whole))
    axes = operand(whole).axes(part) if isinstance(part, str) else np.arange(len(components))[part].ravel()
    given = operand(value)
    if isinstance(given, Vector) and len(given) != len(axes):
        raise TypeError(f"cannot put {len(given)} numbers in the place of {len(axes)}")
    for place, axis in enumerate(axes):
        components[axis] = given[place] if isinstance(given, Vector) else given
    return Vector(components)
