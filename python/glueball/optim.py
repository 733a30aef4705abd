"""Optimizers, and schedules of the learning rate."""

from glueball._core.optim import *
