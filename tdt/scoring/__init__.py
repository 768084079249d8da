"""The measures of the TDT-2 evaluation plan."""
