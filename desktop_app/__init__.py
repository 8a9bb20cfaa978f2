"""Polyclinic: from a clinic's spreadsheet to a validated diagnostic model, offline."""

import os

__version__ = "0.1.0"

# OpenMP and OpenBLAS each spin while idle and starve the other. Both read these once, when they load.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
