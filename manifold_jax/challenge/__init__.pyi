from .baselines import BASELINES as BASELINES
from .making import make as make
from .public import Public as Public
from .public import load_public as load_public
from .scoring import score as score
from .scoring import true_basis as true_basis
from .shortcuts import SHORTCUTS as SHORTCUTS
from .steering import compare_steering as compare_steering
