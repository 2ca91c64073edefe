"""`Job`: all that a task needs besides its model."""

import contextlib
import io
import sys
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, NamedTuple

from veduta.batch import urls
from veduta.batch.fingerprints import is_users


class Job(NamedTuple):
    run: str
    function: bytes
    key: str
    out: str
    options: urls.Options
    flat: bool
    retry: bool
    timeout: float
    memory: int | None
    threads: int
    folder: str  # the driver's working directory
    module_paths: list[str]

    def __repr__(self) -> str:
        """Dask logs the arguments of a task, and these may hold credentials."""
        return f"<Job {self.run}>"


def pickled(function: Callable[..., Any]) -> bytes:
    """`function`, along with the code of any module that another process could not import."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> Any:
            if isinstance(value, FunctionType | type) and _is_out_of_reach(value.__module__):
                stack.enter_context(_by_value(value.__module__))
            return super().reducer_override(value)

    with contextlib.ExitStack() as stack, io.BytesIO() as file:
        try:
            Pickler(file).dump(function)
        except Exception as error:
            raise TypeError(f"the function cannot be sent to another process: {error}") from error
        return file.getvalue()


def _is_out_of_reach(module: str) -> bool:
    """As one is that was loaded straight from its file, by a test runner or as a plug-in."""
    if module == "__main__" or module not in sys.modules or not is_users(module):
        return False
    package = module.partition(".")[0]
    return not any(finder.find_spec(package, None) for finder in sys.meta_path)


@contextlib.contextmanager
def _by_value(module: str) -> Iterator[None]:
    import cloudpickle

    if module in cloudpickle.list_registry_pickle_by_value():
        yield
        return
    cloudpickle.register_pickle_by_value(sys.modules[module])
    try:
        yield
    finally:
        cloudpickle.unregister_pickle_by_value(sys.modules[module])
