"""Calibration on planted truth, and results on real logs."""
