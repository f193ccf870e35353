"""Centred kernel alignment."""

from dataclasses import dataclass

import numpy as np

from dmckp.learners.learner import ANY_TASK, Learned, Learner, in_proportion
from dmckp.learners.measures import Moments
from dmckp.learners.quadratic import non_negative_minimum
from dmckp.stack import KernelStack


@dataclass
class CKA(Learner):
    """The non-negative weights whose centred kernel is best aligned with yyᵀ (Cortes, Mohri and Rostamizadeh, 2012).

    They minimise μᵀMμ − 2μᵀa, with M_rs = ⟨K_r, K_s⟩ and a_r = ⟨K_r, yyᵀ⟩ on centred kernels. It takes one pass.
    """

    kind = "cka"
    tasks = ANY_TASK

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: dict) -> Learned:
        moments = Moments.of(stack, y)
        varies, weights = moments.varies(), np.zeros(stack.count)
        if varies.any():
            products, agreement = moments.centred_products(), moments.against_ideal(centred=True)[0]
            weights[varies] = non_negative_minimum(products[np.ix_(varies, varies)], -agreement[varies])
        return in_proportion(weights)
