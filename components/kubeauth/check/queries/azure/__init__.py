"""Azure: role assignments, Key Vault's access policies, and the ways to become an identity."""

from collections.abc import Iterator

from kubeauth.check.graph import Graph
from kubeauth.check.queries.azure import question, rights, steps, subjects
from kubeauth.check.queries.azure.grants import Grants
from kubeauth.check.queries.realms import Realm
from kubeauth.facts.azure import built_in_roles


def _limits(graph: Graph) -> Iterator[str]:
    if subjects.principals(graph):
        yield (
            "Azure: deny assignments, Privileged Identity Management, Entra's own roles and what is assigned "
            "or put in a group outside the inputs are not seen."
        )
        yield (
            f"Azure: {len(built_in_roles.ROLES)} built-in roles are known, as they were on "
            f"{built_in_roles.CHECKED}. Any other role gives unknown."
        )


Realm(
    "azure",
    subjects=lambda graph: [
        *dict(subjects.principals(graph)),
        *(e.subject for e in graph.part(Grants).public),
    ],
    steps=steps.steps,
    rights=rights.rights,
    question=question.AzureQuestion,
    notes=lambda graph, asked: question.AzureQuestion(graph, asked).notes(),
    limits=_limits,
)
