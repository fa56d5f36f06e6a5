"""Check from outside that a planted label is read from its shape and has no other route."""

from manifold_jax.audit.examine import audit_run, load_audit, save_audit
from manifold_jax.audit.inspection import inspect_layer
from manifold_jax.audit.results import FAIL, PASS, UNSURE, Audit, Figure, Inspection, Probe, SeedAudit

__all__ = [
    "FAIL",
    "PASS",
    "UNSURE",
    "Audit",
    "Figure",
    "Inspection",
    "Probe",
    "SeedAudit",
    "audit_run",
    "inspect_layer",
    "load_audit",
    "save_audit",
]
