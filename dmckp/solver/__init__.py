"""One solver for one family of quadratic programs; cvxopt is its reference."""

from dmckp.solver.problems import Ball, Margin, enclosing_ball, hard_margin, komd, svm
from dmckp.solver.program import Kernel, Program, Solution

__all__ = ["Ball", "Kernel", "Margin", "Program", "Solution", "enclosing_ball", "hard_margin", "komd", "svm"]
