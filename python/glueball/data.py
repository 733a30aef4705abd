"""Readers of data sets."""

from glueball._core.data import *
