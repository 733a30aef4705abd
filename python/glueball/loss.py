"""Losses: blocks from predictions and labels to one value for each sample."""

from glueball._core.loss import *
