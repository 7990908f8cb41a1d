"""What the answers about Kubernetes leave out."""

from collections.abc import Iterator

from kubeauth.check.graph import Graph
from kubeauth.check.queries.kubernetes import evaluation, question, sites, subjects
from kubeauth.facts.kubernetes import built_in


def limits(graph: Graph) -> Iterator[str]:
    found = graph.part(sites.Sites).all
    if not found:
        return
    yield (
        "Kubernetes's own controllers, the nodes and the group system:masters have access too, and paths may "
        f"lead through them. The built-in roles are those of Kubernetes {built_in.version()}."
    )
    yield (
        "Roles, bindings and token Secrets that the inputs do not declare, such as a managed cluster's own; "
        "admission policies, which may refuse what RBAC allows; and what an operator or a webhook does "
        "for others."
    )
    yield "Who is in a group. The cluster's identity provider decides that."
    yield (
        "Ways to become another that need two identities in turn, or that leave a pod for its node, as a "
        "privileged pod can."
    )
    if dangling := {subjects.title(graph, each) for each in graph.part(evaluation.Evaluation).dangling}:
        yield f"Bindings to a Role that the inputs' own namespace lacks: {question.some(dangling)}."
    if found[1:]:
        yield "Access from one cluster, overlay or stack to another: each is judged apart."
