"""Who can do what in Kubernetes clusters."""

from importlib import import_module
from typing import Any

from kubeauth.check.queries.realms import Realm


def _module(name: str) -> Any:
    """The clouds' realms import this one's subjects, and its other modules import theirs."""
    return import_module(f"{__name__}.{name}")


REALM = Realm(
    "kubernetes",
    subjects=lambda graph: graph.part(_module("evaluation").Evaluation).subjects,
    steps=lambda graph: graph.part(_module("evaluation").Evaluation).steps,
    rights=lambda graph, subject: _module("rights").rights(graph, subject),
    question=lambda graph, asked: _module("question").KubeQuestion(graph, asked),
    notes=lambda graph, asked: _module("question").KubeQuestion(graph, asked).notes(),
    slips=lambda graph, asked: _module("question").KubeQuestion(graph, asked).slips(),
    limits=lambda graph: _module("limits").limits(graph),
)
