"""The log of reviews, its conventions and its timeline."""
