"""Devices, precision and data-parallel ranks."""
