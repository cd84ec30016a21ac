"""From a run folder to measures, tables, figures and a report."""
