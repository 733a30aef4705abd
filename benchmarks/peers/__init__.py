"""Glueball beside other libraries, on the same models. peers_bench.py is the command."""
