import networkx as nx
import pytest

from dmckp import WeisfeilerLehman
from dmckp.errors import InputError
from dmckp.views.graph_encoding import GraphEncoder

GRAPH = nx.Graph([(0, 1, {"bond": 2})])
nx.set_node_attributes(GRAPH, "C", "label")


@pytest.mark.parametrize(("part", "found"), [("edge", "bond"), ("node", "label")])
def test_a_misspelt_label_is_refused(part, found):
    with pytest.raises(InputError, match=f"No {part} has a 'bnod'. They have '{found}'"):
        GraphEncoder.fit([GRAPH], WeisfeilerLehman(**{f"{part}_label": "bnod"}))


@pytest.mark.parametrize(("name", "label"), [("bond", "2:"), ("label", ""), ("", "")])
def test_edges_have_the_label_that_is_named(name, label):
    assert GraphEncoder.fit([GRAPH], WeisfeilerLehman(edge_label=name)).records(GRAPH)[-1] == (2, 1, label)
