"""In a checkout, this gives `components/` the name that it has in the wheel."""

import importlib.util
import pathlib
import sys

_spec = importlib.util.spec_from_file_location(__name__, pathlib.Path(__file__).parent / "components/__init__.py")
assert _spec
assert _spec.loader
sys.modules[__name__] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[__name__])
