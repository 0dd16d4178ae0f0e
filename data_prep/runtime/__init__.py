"""Plumbing that all packages share: files, options, workers and downloads."""
