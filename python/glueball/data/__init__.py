"""Datasets, their loader, and readers of files and images."""

from glueball._core.data import *
