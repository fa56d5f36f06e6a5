from .effects import shape_metrics as shape_metrics
from .metrics import evaluate as evaluate
from .metrics import live_channels as live_channels
from .pairs import balanced_pairs as balanced_pairs
from .pairs import other_flips as other_flips
from .table import Measurement as Measurement
from .table import load_metrics as load_metrics
from .table import save_metrics as save_metrics
