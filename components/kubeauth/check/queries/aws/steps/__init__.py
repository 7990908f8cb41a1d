"""The ways in which a subject becomes an AWS principal."""

from kubeauth.check.graph import Graph
from kubeauth.check.queries.aws.principals import Principal, Principals, commoner
from kubeauth.check.queries.aws.steps import chains, escalations, hidden, irsa, nodes, pod_identity, resources
from kubeauth.check.queries.realms import Keys, Reason, Step
from kubeauth.check.queries.subjects import Subject

_OF_ASSUMING = ("sts:", "aws:multifactorauth")


def all_steps(graph: Graph, context: Keys = ()) -> list[Step]:
    """Of a question's condition keys, those that are about assuming a role hold for each role on the way."""
    given = {key.lower(): each for key, each in context if key.lower().startswith(_OF_ASSUMING)}
    return [*graph.part(_other_steps), *chains.steps(graph, given)]


def _other_steps(graph: Graph) -> list[Step]:
    """Each kind may add principals, which the later kinds then count."""
    steps = [*irsa.steps(graph), *pod_identity.steps(graph), *nodes.steps(graph), *chains.to_outside(graph)]
    steps += resources.to_functions(graph)
    principals = graph.part(Principals)
    principals.add_guests()
    steps += [*escalations.steps(graph), *resources.to_granted(graph), *hidden.steps(graph)]
    for each in filter(principals.shares, principals.all.values()):
        steps.append(Step(each.subject, commoner(each.account), Reason(""), is_direct=True))
    return steps


def all_principals(graph: Graph) -> list[Principal]:
    graph.part(_other_steps)
    return list(graph.part(Principals).all.values())


def principal_of(graph: Graph, subject: Subject) -> Principal | None:
    graph.part(_other_steps)
    return graph.part(Principals).all.get(subject)
