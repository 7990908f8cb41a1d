"""Who can do what in AWS."""

from collections.abc import Iterator

from kubeauth.check.graph import Graph
from kubeauth.check.queries.aws.principals import Principals
from kubeauth.check.queries.aws.question import AwsQuestion
from kubeauth.check.queries.aws.rights import rights_of
from kubeauth.check.queries.aws.steps import all_principals, all_steps
from kubeauth.check.queries.realms import Realm
from kubeauth.facts.aws import catalogue, managed_policies


def _limits(graph: Graph) -> Iterator[str]:
    if not all_principals(graph):
        return
    yield (
        "AWS: organization policies (SCPs, RCPs), VPC endpoint policies, S3's ACLs, access points and "
        "public access blocks, and the policies of less common resources, such as an OpenSearch domain or an "
        "event bus, are not evaluated. An account's root user, and principals that no input names, are not "
        "listed."
    )
    yield (
        "AWS: a resource that is not in the inputs is taken to have no policy of its own and, "
        "unless its ARN says otherwise, to be in the caller's account."
    )
    ages = [f"the actions are those of {catalogue.last_change()}"]
    if graph.part(Principals).has_aws_policies:
        ages.append(f"AWS's managed policies are those of {managed_policies.last_change()}")
    yield f"AWS: {', and '.join(ages)}."


Realm(
    "aws",
    subjects=lambda graph: [each.subject for each in all_principals(graph)],
    steps=all_steps,
    steps_given=all_steps,
    rights=rights_of,
    question=AwsQuestion,
    notes=lambda graph, asked: AwsQuestion(graph, asked).notes(),
    limits=_limits,
)
