"""Measurements that are too slow or too noisy for tests: `speed` and `validation`."""
