"""The kernel stack: all that a learner sees of its kernels, in memory or not."""

from dmckp.stack.resources import Executor, Resources
from dmckp.stack.sources import ArraySource, FeatureSource, Source, source_of
from dmckp.stack.stack import KernelStack
from dmckp.stack.view_sources import PooledSource

__all__ = [
    "ArraySource",
    "Executor",
    "FeatureSource",
    "KernelStack",
    "PooledSource",
    "Resources",
    "Source",
    "source_of",
]
