"""Initialisers, which make the first values of parameters."""

from glueball._core.init import *
