"""Datasets, their loader, and readers of files and images."""

from glueball._core.data import *
from glueball.data import transforms as transforms
