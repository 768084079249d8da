"""Writes to recordings. Views, API, commands and tasks all call them."""
