"""Choosing fits, running them on workers and recording them."""
