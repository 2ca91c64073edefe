"""Everything public, given one wrong argument at a time, gives a sound result or a clear error.

Each argument gets a seeded sample of `wrong_values`. Set VEDUTA_EVERY_VALUE=1 to try them all.
"""

import contextlib
import dis
import inspect
import os
import random
import re
import traceback
import warnings
from pathlib import Path

import pytest

import veduta as vd
from results import use
from valid_calls import CALLS, INTERNAL, NOT_MADE, OWNERS, Kit, PyrenderKit
from veduta import batch, modeling, pyrender, spatial
from veduta.viewer import showing
from wrong_values import STRANGER, wrong_values

MODULES = {"": vd, "modeling.": modeling, "spatial.": spatial, "batch.": batch, "pyrender.": pyrender}
SAMPLE = None if os.environ.get("VEDUTA_EVERY_VALUE") else 6
METHODS = vd.Raster(), vd.PathTracer(1)
SOURCE = Path(vd.__file__).parent

#: No test may reach for a stranger's address, so these keep their valid values.
ADDRESSES = {"host", "port", "scheduler"}
#: These start a process for each value that they accept, so their sample is only the first value.
COSTLY = {"batch.map", "batch.render"}
#: Arguments of which any value is valid, or that count only with another.
TAKE_ANYTHING = re.compile(
    r"Per(Corner|Face) values|linear array"  # Marks: what they hold is checked where it is used.
    r"|modeling.block_mesh vm..|batch.map key|Viewer.add_choice value"
    r"|pyrender\S+ (name|skin|weights|weights_0|joints_0|targets|width|height|tex_type|data_format)"
    r"|pyrender.Scene.(get_nodes|has_node) \w+"
)
#: Calls whose documented answer to some input is NaN.
GIVE_NAN = {
    *("Camera.project", "Frame.interpolate", "closest_point", "signed_distance", "transform_points"),
    "modeling.slice_values",
}
#: What messages call an argument, if not by its name.
SPELLINGS = {
    "color": "environment",
    "colors": "color 0",
    "count": "number of threads",
    "indices": "faces",
    "key": "node",
    "outline": "section",
    "patches": "control",
    "pixels": "image",
    "point_cloud": "points",
    "points": "positions",
    "pose": "matrix",
    "sizes": "faces",
    "through": "plane",
}


def public_calls():
    """By name. What several classes inherit, or several modules export, is listed once."""
    found = {}
    for prefix, module in MODULES.items():
        for name in module.__all__:
            if not callable(item := getattr(module, name)):
                continue
            found.setdefault(item, prefix + name)
            for key in dir(item) if inspect.isclass(item) else ():
                if key.startswith("_") or key in INTERNAL:
                    continue
                member = inspect.getattr_static(item, key)
                if isinstance(member, property) and member.fset:
                    found.setdefault(member, f"{prefix}{name}.{key}=")
                elif inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
                    found.setdefault(member, f"{prefix}{name}.{key}")
    return {name: item for item, name in found.items()}


PUBLIC = public_calls()


class Call:
    """A valid call, with objects of its own. `owner` is whose method it is, or None."""

    def __init__(self, name, cleanup, kit=None):
        kit = kit or (PyrenderKit() if name.startswith("pyrender.") else Kit())
        self.kit, self.cleanup, self.owner = kit, cleanup, None
        self.arguments, self.function = dict(CALLS[name](kit)), PUBLIC[name]
        kind, _, member = name.rpartition(".")
        if isinstance(self.function, classmethod | staticmethod):
            self.function = getattr(PUBLIC[kind], member)
        elif kind in PUBLIC and inspect.isclass(PUBLIC[kind]):
            make = OWNERS.get(name) or OWNERS.get(kind)
            self.owner = self._closing(make(kit)) if make else Call(kind, cleanup, kit)()
            if isinstance(self.function, property):
                self.function = lambda **values: setattr(self.owner, *values.popitem())
            else:
                self.function = getattr(self.owner, member)
        self.parameters = inspect.signature(self.function).parameters
        self.defaults = {}
        for key, parameter in self.parameters.items():
            if parameter.default is not parameter.empty and key not in self.arguments:
                self.defaults[key] = parameter.default
            elif parameter.kind != parameter.VAR_KEYWORD and key not in self.arguments:
                self.arguments[key] = getattr(kit, key)

    def __call__(self, **changes):
        arguments = self.arguments | changes
        unnamed = [key for key, each in self.parameters.items() if each.kind < each.KEYWORD_ONLY]
        if all(self.parameters[key].kind == inspect.Parameter.POSITIONAL_OR_KEYWORD for key in unnamed):
            unnamed = []  # They all have names too.
        first = [arguments.pop(key) for key in unnamed]
        return self._closing(self.function(*first, **arguments))

    def outcome(self, result):
        """What to look at: the result, or else what the call may have changed."""
        if isinstance(self.owner, vd.Node | vd.Scene) and (result is None or isinstance(result, vd.Node)):
            return self.kit.scene
        return self.owner if result is None else result

    def _closing(self, item):
        if isinstance(item, vd.Viewer | pyrender.Viewer):
            self.cleanup.callback(item.close)
        return item


def is_deliberate(error):
    """Whether veduta raised it itself, as one of the kinds that it promises."""
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    is_raised = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    is_promised = isinstance(error, ValueError | TypeError | KeyError | vd.FileError)
    return is_raised and is_promised and Path(code.co_filename).is_relative_to(SOURCE)


def says_why(error, call, argument, value):
    """Whether it names the argument, or a file.

    A value of the right kind may instead be at odds with another argument, or ask for a result that is too
    large or has no extent.
    """
    causes = [argument, SPELLINGS.get(argument, argument)]
    if value is not STRANGER:
        causes += [*call.parameters, *call.arguments, *(map(str, value) if isinstance(value, dict) else ())]
        causes += ["of memory", "in magnitude", "(distinct|different) point", "in one plane"]
    pattern = "|".join(each.removesuffix("s") for each in causes).replace("_", " ")
    return isinstance(error, vd.FileError) or re.search(rf"\b({pattern})", str(error).replace("_", " "))


def account(error):
    ours = [
        each for each in traceback.extract_tb(error.__traceback__) if each.filename.startswith(str(SOURCE))
    ]
    where = "".join(f" at {Path(each.filename).relative_to(SOURCE)}:{each.lineno}" for each in ours[-1:])
    return f"{type(error).__name__}{where}: {error}"


def fault_of(name, argument, value, method):
    """What is wrong with how a call takes a value, or None."""
    with contextlib.ExitStack() as cleanup, warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", UserWarning)  # These are veduta's own.
        cleanup.callback(vd.set_threads, None)
        call = Call(name, cleanup)
        try:
            result = call(**{argument: value})
        except Exception as error:
            if not is_deliberate(error):
                return account(error)
            return None if says_why(error, call, argument, value) else f"unnamed in {account(error)}"
        try:
            if name not in GIVE_NAN:
                use(call.outcome(result), method)
        except Exception as error:
            return None if is_deliberate(error) else f"in use, {account(error)}"
        if value is STRANGER and not TAKE_ANYTHING.fullmatch(f"{name} {argument}"):
            return "accepted"
    return None


def trials(name):
    """(argument, the value's name, value, method), after the valid call itself has been seen to work."""
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(vd.set_threads, None)
        call = Call(name, cleanup)
        use(call.outcome(call()), METHODS[0])
    for argument, valid in (call.defaults | call.arguments).items():
        if argument in ADDRESSES:
            continue
        rng = random.Random(f"{name} {argument}")
        first, *others = wrong_values(valid).items()
        if SAMPLE:
            others = rng.sample(others, 0 if name in COSTLY else SAMPLE)
        for label, value in first, *others:
            yield argument, label, value, rng.choice(METHODS)


@pytest.fixture(autouse=True)
def alone(tmp_path, monkeypatch):
    """Files go to a folder of the test's own, and viewers open no port."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(showing, "_serve", lambda *arguments: None)


def test_everything_public_has_a_valid_call():
    assert set(PUBLIC) - NOT_MADE == set(CALLS)


@pytest.mark.parametrize("name", CALLS)
def test_a_wrong_argument_gives_a_sound_result_or_a_clear_error(name):
    faults = [
        f"{argument} = {label}: {fault}"
        for argument, label, value, method in trials(name)
        if (fault := fault_of(name, argument, value, method))
    ]
    assert not faults, "\n".join(faults)
