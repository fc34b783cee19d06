"""Deformation monitoring from repeated 3D scans.

>>> result = stillpoint.compare("march.laz", "june.laz", tolerance="5mm")
>>> result.verdict, result.displacement, result.regions
"""

from ._core import version as __version__
from .errors import InputError, Refused
from .evaluation import Evaluation, evaluate
from .pipelines import stages
from .result import Alignment, Comparison, Status, load
from .run import align, compare, measure
from .scan import Scan, read
from .series import Series

__all__ = [
    "Alignment",
    "Comparison",
    "Evaluation",
    "InputError",
    "Refused",
    "Scan",
    "Series",
    "Status",
    "__version__",
    "align",
    "compare",
    "evaluate",
    "load",
    "measure",
    "read",
    "stages",
]
