"""Google Cloud: grants, deny policies, and the ways to become a service account."""

from collections.abc import Iterator

from kubeauth.check.graph import Graph
from kubeauth.check.queries.google import question, rights, steps, subjects
from kubeauth.check.queries.realms import Realm
from kubeauth.facts.gcp import predefined_roles


def _limits(graph: Graph) -> Iterator[str]:
    if subjects.principals(graph):
        yield (
            "Google: organization policies, access boundaries, ACLs, Google's automatic grants and what is "
            "granted or put in a group outside the inputs are not seen."
        )
        yield (
            f"Google: the common predefined roles are known, as they were on {predefined_roles.CHECKED}. "
            "Any other role gives unknown."
        )


Realm(
    "google",
    subjects=lambda graph: [subject for subject, _ in subjects.principals(graph)],
    steps=steps.steps,
    rights=rights.rights,
    question=question.GoogleQuestion,
    notes=lambda graph, asked: question.GoogleQuestion(graph, asked).notes(),
    limits=_limits,
)
