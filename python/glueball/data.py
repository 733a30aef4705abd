"""Readers of data sets and images."""

from glueball._core.data import *
