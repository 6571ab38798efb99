"""Print this Python's version, its PyTorch's, and the folders of their libraries, one a line.

PyTorch is not imported: this runs at each start of the command.
"""

import importlib.util
import os
import sys
import sysconfig

print("{}.{}".format(*sys.version_info))
spec = importlib.util.find_spec("torch")
if spec is not None and spec.origin is not None:
    package = os.path.dirname(spec.origin)
    names: dict[str, str] = {}
    with open(os.path.join(package, "version.py")) as file:
        exec(file.read(), names)
    print(names["__version__"])
    print(os.path.join(package, "lib"))
    print(sysconfig.get_config_var("LIBDIR"))
