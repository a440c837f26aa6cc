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
    "load_tree",
    "read_hmda",
    "save_tree",
]

_PUBLIC = {
    "alternatives": "find_alternatives",
    "approvals": "approval_rates",
    "bias": "bias_test",
    "build": "build_tree",
    "classes": "class_metrics",
    "classifier": "TreeClassifier",
    "converting": "convert",
    "criteria": "Selection",
    "denials": "denial_rates",
    "download": "download_hmda",
    "drawing": "draw_tree plot_importances to_dot",
    "errors": "InputError",
    "evaluation": "evaluate",
    "explanation": "explain",
    "explorer": "ThresholdExplorer",
    "features": "hmda_training",
    "flips": "flip_test",
    "funnel": "funnel_plot",
    "gaps": "adjusted_gaps mantel_haenszel",
    "gini": "best_split gini_score split",
    "importing": "from_sklearn",
    "lenders": "find_lender lender_names",
    "loans": "Bank Loan get_bank_names",
    "metrics": "group_metrics",
    "outcomes": "denial_reasons withdrawal_gaps",
    "pairs": "matched_pairs",
    "parity": (
        "acc_parity dem_parity equal_odds fnr_parity fpr_parity mcc_parity npv_parity "
        "pred_rate_parity prop_parity roc_parity spec_parity"
    ),
    "peers": "peer_gaps",
    "populations": "select",
    "predictors": "Node SimplePredictor",
    "pricing": "pricing_gaps",
    "proxies": "find_proxies",
    "reader": "ZippedCSVReader",
    "records": "available_columns hmda_batches read_hmda",
    "regions": "bias_regions",
    "report": "audit",
    "sensitivity": "plot_robustness robustness unseen_factor",
    "sample": "sample_hmda write_sample",
    "scan": "scan_lenders",
    "simulated": "simulated_applicants",
    "storage": "load_tree save_tree",
    "tables": "read_table",
    "text": "TextClassifier",
    "text_audit": "audit_text text_flip_test",
    "thresholds": "choose_thresholds",
    "tracts": "redlining",
    "tradeoffs": "compare_strategies",
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names.split()}

if TYPE_CHECKING:
    from tree.alternatives import find_alternatives as find_alternatives
    from tree.approvals import approval_rates as approval_rates
    from tree.bias import bias_test
    from tree.build import build_tree
    from tree.classes import class_metrics as class_metrics
    from tree.classifier import TreeClassifier as TreeClassifier
    from tree.converting import convert as convert
    from tree.criteria import Selection as Selection
    from tree.denials import denial_rates
    from tree.download import download_hmda as download_hmda
    from tree.drawing import draw_tree as draw_tree
    from tree.drawing import plot_importances as plot_importances
    from tree.drawing import to_dot as to_dot
    from tree.errors import InputError
    from tree.evaluation import evaluate as evaluate
    from tree.explanation import explain as explain
    from tree.explorer import ThresholdExplorer as ThresholdExplorer
    from tree.features import hmda_training as hmda_training
    from tree.flips import flip_test as flip_test
    from tree.gaps import adjusted_gaps as adjusted_gaps
    from tree.gaps import mantel_haenszel as mantel_haenszel
    from tree.gini import best_split as best_split
    from tree.gini import gini_score as gini_score
    from tree.gini import split as split
    from tree.importing import from_sklearn as from_sklearn
    from tree.lenders import find_lender as find_lender
    from tree.lenders import lender_names as lender_names
    from tree.loans import Bank
    from tree.loans import Loan
    from tree.loans import get_bank_names
    from tree.metrics import group_metrics as group_metrics
    from tree.outcomes import denial_reasons as denial_reasons
    from tree.outcomes import withdrawal_gaps as withdrawal_gaps
    from tree.pairs import matched_pairs as matched_pairs
    from tree.parity import acc_parity as acc_parity
    from tree.parity import dem_parity as dem_parity
    from tree.parity import equal_odds as equal_odds
    from tree.parity import fnr_parity as fnr_parity
    from tree.parity import fpr_parity as fpr_parity
    from tree.parity import mcc_parity as mcc_parity
    from tree.parity import npv_parity as npv_parity
    from tree.parity import pred_rate_parity as pred_rate_parity
    from tree.parity import prop_parity as prop_parity
    from tree.parity import roc_parity as roc_parity
    from tree.parity import spec_parity as spec_parity
    from tree.peers import peer_gaps as peer_gaps
    from tree.populations import select as select
    from tree.predictors import Node
    from tree.predictors import SimplePredictor
    from tree.pricing import pricing_gaps as pricing_gaps
    from tree.proxies import find_proxies as find_proxies
    from tree.reader import ZippedCSVReader
    from tree.records import available_columns as available_columns
    from tree.records import hmda_batches as hmda_batches
    from tree.records import read_hmda
    from tree.regions import bias_regions as bias_regions
    from tree.report import audit as audit
    from tree.sensitivity import plot_robustness as plot_robustness
    from tree.sensitivity import robustness as robustness
    from tree.sensitivity import unseen_factor as unseen_factor
    from tree.sample import sample_hmda as sample_hmda
    from tree.sample import write_sample as write_sample
    from tree.funnel import funnel_plot as funnel_plot
    from tree.scan import scan_lenders as scan_lenders
    from tree.simulated import simulated_applicants as simulated_applicants
    from tree.storage import load_tree
    from tree.storage import save_tree
    from tree.tables import read_table as read_table
    from tree.text import TextClassifier as TextClassifier
    from tree.text_audit import audit_text as audit_text
    from tree.text_audit import text_flip_test as text_flip_test
    from tree.thresholds import choose_thresholds as choose_thresholds
    from tree.tracts import redlining as redlining
    from tree.tradeoffs import compare_strategies as compare_strategies
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'tree' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"tree.{_MODULE_OF[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULE_OF})
