"""Python functions to LLVM functions.

Numba reads the bytecode, infers the types and lays out the control flow. Every operator, attribute and
index is first rewritten as a call to its emitter, so Numba searches no overloads and compiles no helpers.
An operation's result type is found by emitting it once into a function that is thrown away.
"""

import functools
import itertools
import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, get_origin

from llvmlite import ir as llvm_ir
from numba.core import (
    bytecode,
    compiler,
    errors,
    funcdesc,
    ir,
    ir_utils,
    lowering,
    targetconfig,
    types,
    typing,
)
from numba.core import typed_passes as typed
from numba.core import untyped_passes as untyped
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.registry import cpu_target
from numba.extending import models, register_model, typeof_impl

from veduta.simd.compiler import access
from veduta.simd.compiler.values import EMITTERS, Builder, Emitter, Static, Value, box, type_of, unbox
from veduta.simd.kernel import Routine
from veduta.simd.layout import Struct

CONTEXT = cpu_target.target_context.subtarget(enable_nrt=False)
_FLAGS = compiler.Flags()
_FLAGS.error_model, _FLAGS.nrt = "numpy", False
_numbers = itertools.count()


@dataclass(frozen=True)
class Function:
    """One specialisation of a routine, as LLVM IR."""

    description: Any  # Numba's: its symbol and its types
    text: str
    callees: frozenset[str]


#: Every function made so far, by symbol.
FUNCTIONS: dict[str, Function] = {}


def call(builder: Builder, routine: Routine, arguments: Sequence[Value]) -> Value:
    """Emit a call of `routine`, compiling it for these arguments if need be."""
    boxed = [box(CONTEXT, builder, argument) for argument in arguments]
    description = _specialise(routine, tuple(map(type_of, arguments))).description
    signature = typing.signature(description.restype, *description.argtypes)
    _, result = CONTEXT.call_internal_no_propagate(
        builder, description, signature, boxed
    )  # kernels never raise
    return unbox(builder, description.restype, result)


class _Operation(Static, types.Callable):  # type: ignore[misc]
    """The Numba type of something that a kernel can call. Its value is the emitter."""

    def get_call_type(self, context: Any, arguments: tuple[Any, ...], keywords: Any) -> Any:
        if keywords:
            raise errors.TypingError("kernels pass arguments by position")
        return typing.signature(_result_type(self.value, tuple(arguments)), *arguments)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return self


register_model(_Operation)(models.OpaqueModel)


@dataclass(frozen=True)
class _Known:
    """Stands in Numba's IR for an object that is known at compile time."""

    numba_type: Static


typeof_impl.register(_Known)(lambda known, _: known.numba_type)


@functools.cache
def _result_type(emitter: Emitter, arguments: tuple[Any, ...]) -> Any:
    prototype = llvm_ir.FunctionType(llvm_ir.VoidType(), [CONTEXT.get_value_type(each) for each in arguments])
    scratch = llvm_ir.Function(llvm_ir.Module(), prototype, "scratch")
    builder = llvm_ir.IRBuilder(scratch.append_basic_block())
    values = [unbox(builder, each, boxed) for each, boxed in zip(arguments, scratch.args, strict=True)]
    try:
        return type_of(emitter(builder, *values))
    except TypeError as error:
        raise errors.TypingError(str(error)) from error


@functools.cache
def _partial(emitter: Emitter, first: Hashable) -> Emitter:
    return functools.partial(emitter, first)


def _call_routine(routine: Routine, builder: Builder, *arguments: Value) -> Value:
    return call(builder, routine, arguments)


def _translate_global(value: Any) -> Any:
    """What Numba should see in place of a global."""
    if isinstance(value, Routine):
        return _Known(_Operation(_partial(_call_routine, value)))
    if isinstance(value, type) and issubclass(value, Struct):
        return _Known(Static(value))
    if callable(value) and (emitter := EMITTERS.get(get_origin(value) or value)):
        return _Known(_Operation(emitter))
    return value


def _as_call(node: Any) -> tuple[Emitter, list[Any]] | None:
    """The emitter and the arguments, if `node` is an operator, an attribute or an index."""
    match getattr(node, "op", type(node)):
        case "binop":
            operation, arguments = node.fn, [node.lhs, node.rhs]
        case "inplace_binop":
            operation, arguments = node.immutable_fn, [node.lhs, node.rhs]
        case "unary":
            operation, arguments = node.fn, [node.value]
        case "getitem":
            operation, arguments = operator.getitem, [node.value, node.index]
        case ir.SetItem:
            operation, arguments = operator.setitem, [node.target, node.index, node.value]
        case "getattr":
            return _partial(access.get_attribute, node.attr), [node.value]
        case ir.SetAttr:
            return _partial(access.set_attribute, node.attr), [node.target, node.value]
        case _:
            return None
    if operation not in EMITTERS:
        raise errors.TypingError(f"kernels have no operator {operation.__name__}", loc=node.loc)
    return EMITTERS[operation], arguments


@register_pass(mutates_CFG=False, analysis_only=False)
class _CallEmitters(FunctionPass):  # type: ignore[misc]
    _name = "veduta_call_emitters"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            block.body = [new for old in block.body for new in self._rewrite(block.scope, old)]
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True

    @staticmethod
    def _rewrite(scope: Any, statement: Any) -> list[Any]:
        assigns, where = isinstance(statement, ir.Assign), statement.loc
        node = statement.value if assigns else statement
        if isinstance(node, ir.Global):
            translated = _translate_global(node.value)
            if translated is not node.value:  # under a new name, or Numba suspects a modified built-in
                statement.value = ir.Global(f"${node.name}", translated, where)
        if (found := _as_call(node)) is None:
            return [statement]
        callee = scope.make_temp(where)
        target = statement.target if assigns else scope.make_temp(where)
        return [
            ir.Assign(ir.Global("operation", _Known(_Operation(found[0])), where), callee, where),
            ir.Assign(ir.Expr.call(callee, found[1], (), where), target, where),
        ]


class _Lower(lowering.Lower):  # type: ignore[misc]
    def lower_assign(self, numba_type: Any, statement: Any) -> Any:
        if isinstance(numba_type, Static):
            return self.context.get_dummy_value()
        return super().lower_assign(numba_type, statement)

    def lower_call(self, result_type: Any, expression: Any) -> Any:
        callee = self.typeof(expression.func.name)
        if not isinstance(callee, _Operation):
            return super().lower_call(result_type, expression)
        names = [argument.name for argument in expression.args]
        result = callee.value(
            self.builder, *(unbox(self.builder, self.typeof(n), self.loadvar(n)) for n in names)
        )
        return self.context.cast(
            self.builder, box(self.context, self.builder, result), type_of(result), result_type
        )


class _TextLibrary:
    """Takes the place of Numba's code library, which would optimise and assemble every small function."""

    def create_ir_module(self, name: str) -> Any:
        return llvm_ir.Module(name)

    def add_ir_module(self, module: Any) -> None:
        self.module = module

    def add_linking_library(self, library: Any) -> None:
        """Ignore Numba's run time. A kernel that needs it is refused for its undefined symbols."""


def _typed(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Numba's compiler state once it has inferred the types."""
    state = compiler.CompilerBase(cpu_target.typing_context, CONTEXT, None, arguments, None, _FLAGS, {}).state
    state.func_id = bytecode.FunctionIdentity.from_function(function)
    state.bc, state.lifted = bytecode.ByteCode(state.func_id), ()
    passes = PassManager("veduta")
    for each in (
        untyped.TranslateByteCode,
        untyped.FixupArgs,
        untyped.IRProcessing,
        _CallEmitters,
        untyped.ReconstructSSA,
        typed.NopythonTypeInference,
        typed.PreLowerStripPhis,
    ):
        passes.add_pass(each)
    passes.finalize()
    passes.run(state)
    return state


@functools.cache
def _specialise(routine: Routine, arguments: tuple[Any, ...]) -> Function:
    state = _typed(routine.function, arguments)
    description = funcdesc.PythonFunctionDescriptor.from_specialized_function(
        state.func_ir,
        state.typemap,
        state.return_type,
        state.calltypes,
        mangler=lambda *_, **__: f"{routine.function.__name__}.{next(_numbers)}",
        inline=routine.inline,
        noalias=False,
        abi_tags=(),
    )
    library = _TextLibrary()
    with targetconfig.ConfigStack().enter(_FLAGS), state.targetctx.push_code_library(library):
        lower = _Lower(state.targetctx, library, description, state.func_ir)
        lower.lower()
    if not routine.inline:
        lower.function.attributes.add("noinline")
    callees = frozenset(each.name for each in library.module.functions if each.name in FUNCTIONS)
    FUNCTIONS[description.mangled_name] = Function(description, str(library.module), callees)
    return FUNCTIONS[description.mangled_name]
