"""Results for people: tables, figures and pages."""

from manifold_jax.report import figures
from manifold_jax.report.page import Section, write_page, write_report

__all__ = ["Section", "figures", "write_page", "write_report"]
