"""ResNet, MobileNetV2, BERT and GPT-2, and their pretrained weights."""

from glueball._core.models import *
from glueball._hub import download as download
