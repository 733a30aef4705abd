"""`gluon.data`: datasets, samplers and the loader."""

from glueball.mxnet._missing import missing
from glueball.mxnet.gluon.data import vision as vision
from glueball.mxnet.gluon.data.dataloader import DataLoader as DataLoader
from glueball.mxnet.gluon.data.dataset import (
    ArrayDataset as ArrayDataset,
    Dataset as Dataset,
    RecordFileDataset as RecordFileDataset,
    SimpleDataset as SimpleDataset,
)
from glueball.mxnet.gluon.data.sampler import (
    BatchSampler as BatchSampler,
    FilterSampler as FilterSampler,
    RandomSampler as RandomSampler,
    Sampler as Sampler,
    SequentialSampler as SequentialSampler,
)

__getattr__ = missing("mx.gluon.data")
