"""The names of weekdays and months, which `calendar` would give in the user's language."""

from manifold_jax.data.corpus.marked import phrases

WEEKDAYS = phrases("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
MONTHS = phrases("January February March April May June July August September October November December")
