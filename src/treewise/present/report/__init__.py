"""The report: one HTML file that needs no network. It gives the finding, then the tree, then the evidence."""

from treewise.present.report.page import render_report, write_report

__all__ = ["render_report", "write_report"]
