"""Learners: a stack and labels in, kernel weights out."""

from dmckp.learners.average import Average
from dmckp.learners.easymkl import EasyMKL
from dmckp.learners.fixed import Fixed
from dmckp.learners.learner import Learned, Learner
from dmckp.learners.rmkl import RMKL

__all__ = ["RMKL", "Average", "EasyMKL", "Fixed", "Learned", "Learner"]
