"""Reads a table as people save it, and writes a workbook that is fit to hand on."""

from .grid import DataError
from .loading import load
from .workbook import save

__all__ = ["DataError", "load", "save"]
