"""From your own table to rows to label, and from their labels to a fit (Chapters 16 to 18).

The steps are `read_pool`, `choose_rows` and `save_sheet`; then, once the labels are in,
`read_sheet` and `fit_sheet`.
"""

# ruff: noqa: F401
from robal_lite.practice._rows import spreadsheet_rows
from robal_lite.practice.coding import model_matrix
from robal_lite.practice.contests import Contest, contest
from robal_lite.practice.fitting import Fit, fit_sheet
from robal_lite.practice.models import Model
from robal_lite.practice.pools import read_pool
from robal_lite.practice.sheet_files import read_sheet, save_sheet
from robal_lite.practice.sheets import choose_rows

__all__ = sorted(k for k, v in vars().items() if getattr(v, "__module__", "").startswith(__name__))
