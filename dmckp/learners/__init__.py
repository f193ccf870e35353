"""Learners: a stack and labels in, kernel weights out."""

from dmckp.learners.average import Average
from dmckp.learners.cka import CKA
from dmckp.learners.easymkl import EasyMKL
from dmckp.learners.evidence import Evidence
from dmckp.learners.fixed import Fixed
from dmckp.learners.gram import GRAM
from dmckp.learners.heuristics import ByAccuracy, ByAlignment
from dmckp.learners.learner import Learned, Learner
from dmckp.learners.memo import MEMO
from dmckp.learners.pnorm import PNorm, SimpleMKL
from dmckp.learners.rmkl import RMKL

__all__ = [
    "CKA",
    "GRAM",
    "MEMO",
    "RMKL",
    "Average",
    "ByAccuracy",
    "ByAlignment",
    "EasyMKL",
    "Evidence",
    "Fixed",
    "Learned",
    "Learner",
    "PNorm",
    "SimpleMKL",
]
