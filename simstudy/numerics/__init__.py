"""Estimates and solvers, batched over a leading replication axis. No psychometrics."""
