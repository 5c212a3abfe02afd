"""vaduno-hook's meter loads this file into Python through PYTHONPATH. Python 2 must be able to run it too."""

import os
import sys

if sys.version_info[0] >= 3 and os.environ.get("VADUNO_METER"):
    import vaduno_meter

    vaduno_meter.install()

# Take this folder off the path, and import the next sitecustomize in this one's place.
_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _here]
_this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as error:
    if __name__ not in str(error):
        raise
finally:
    sys.modules.setdefault(__name__, _this)
