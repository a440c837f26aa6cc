"""Fair-lending audits of US mortgage records (HMDA) and decision trees."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# `from tree import *` loads all of these, so it holds only names whose modules import in milliseconds.
# Every other public name is imported by name: `from tree import TreeClassifier`.
__all__ = [
    "Bank",
    "InputError",
    "Loan",
    "Node",
    "SimplePredictor",
    "ZippedCSVReader",
    "bias_test",
    "build_tree",
    "denial_rates",
    "get_bank_names",
    "read_hmda",
]

_PUBLIC = {
    "bias": "bias_test",
    "build": "build_tree",
    "denials": "denial_rates",
    "errors": "InputError",
    "loans": "Bank Loan get_bank_names",
    "predictors": "Node SimplePredictor",
    "reader": "ZippedCSVReader",
    "records": "available_columns convert hmda_batches read_hmda",
    "tables": "read_table",
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names.split()}

if TYPE_CHECKING:
    from tree.bias import bias_test
    from tree.build import build_tree
    from tree.denials import denial_rates
    from tree.errors import InputError
    from tree.loans import Bank
    from tree.loans import Loan
    from tree.loans import get_bank_names
    from tree.predictors import Node
    from tree.predictors import SimplePredictor
    from tree.reader import ZippedCSVReader
    from tree.records import available_columns as available_columns
    from tree.records import convert as convert
    from tree.records import hmda_batches as hmda_batches
    from tree.records import read_hmda
    from tree.tables import read_table as read_table
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'tree' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"tree.{_MODULE_OF[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULE_OF})
