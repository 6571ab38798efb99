"""Runs one call of a function as a program:

    -m oomfuzz._function.LABEL FILE MODULE CALL [FOLDER...]

FILE is imported as MODULE, with the FOLDERs first on sys.path, and CALL is evaluated in it. These
words are all that it needs, so a replay works later and from anywhere. Every LABEL leads to this
file: baselines tell programs apart by the name after -m, so each function needs its own.
"""

import base64
import importlib
import importlib.util
import os
import pickle
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType

# Makes this a package, so that Python asks _Labels for what is in it.
__path__: list[str] = []


class _Labels:
    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name.rpartition(".")[0] != __name__:
            return None
        return importlib.util.spec_from_file_location(name, __file__)


def _is_importable(name: str, place: Path) -> bool:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return False
    found = [spec.origin, *(spec.submodule_search_locations or [])] if spec else []
    return any(each and os.path.realpath(each) == os.path.realpath(place) for each in found)


def _load(name: str, place: Path) -> ModuleType:
    """`place` is a module's file or a package's folder, which sys.path need not lead to."""
    if _is_importable(name, place):
        return importlib.import_module(name)
    file = place / "__init__.py" if place.is_dir() else place
    if place.is_dir() and not file.exists():
        module = sys.modules[name] = ModuleType(name)
        module.__path__ = [str(place)]
        return module
    loader = SourceFileLoader(name, str(file))  # a script need not end in .py
    spec = importlib.util.spec_from_file_location(name, file, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _import(name: str, file: Path) -> ModuleType:
    place = file.parent if file.name == "__init__.py" else file
    package = name.rpartition(".")[0]
    if package and package not in sys.modules:
        _import(package, place.parent)
    return _load(name, place)


def _unpickle(text: str) -> object:
    return pickle.loads(base64.b64decode(text))


def _main(file: str, name: str, call: str, *folders: str) -> None:
    os.environ["OOMFUZZ_FUNCTION"] = file
    if not sys.flags.safe_path:
        del sys.path[0]  # the working folder, which differs in a replay
    sys.path[:0] = folders
    sys.argv = [file]
    if name == "__main__":
        # The name under which multiprocessing, too, imports a script without running it.
        name = "__mp_main__"
    module = _import(name, Path(file))
    # For pickles of the script's classes, and for the `globals` that a --check is given.
    sys.modules["__main__"] = module
    function = call.partition("(")[0]
    if not hasattr(module, function.partition(".")[0]):
        sys.exit(
            f"Importing {file} does not define {function}. Define it at the top level, outside "
            '`if __name__ == "__main__":`.'
        )
    # Under this file's name, so that the call is never taken for a line of the program's.
    eval(compile(call, __file__, "eval"), {"_unpickle": _unpickle}, vars(module))


if __name__ == "__main__":
    _main(*sys.argv[1:])
else:
    sys.meta_path.append(_Labels)
