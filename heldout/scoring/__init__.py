"""Corrected rates, their intervals and the gates that withhold them."""
