"""From a scenario to its conditions, their data and their truths."""
