"""Fair-lending audits of US mortgage records (HMDA) and decision trees."""

__version__ = "0.1.0"
