"""Access entries and policy associations that EKS refuses."""

import re
from collections.abc import Iterator

from kubeauth.check.answers import NO, YES, Answer, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.cluster_access.entries import Entries, key_of, role_meant, role_of
from kubeauth.check.model.access import AccessEntry, AccessPolicy
from kubeauth.check.proofs import audit
from kubeauth.check.values import Value
from kubeauth.facts.aws import eks_authentication as eks

WRONG_MODE = rule(
    "eks-authentication-mode",
    "error",
    "The cluster's authentication mode ignores the access entry or the aws-auth row",
    symptom="The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP]; "
    "or, for aws-auth, You must be logged in to the server (Unauthorized)",
    fix="Set the mode to API_AND_CONFIG_MAP, which takes both. In the mode API, use access entries.",
)
WRONG_ARN = rule(
    "eks-principal-arn",
    "error",
    "An access entry or aws-auth row has an ARN in a form that EKS does not match",
    symptom="You must be logged in to the server (Unauthorized); or The specified principalArn is invalid",
    fix="Name an IAM role or user. An entry needs a role's ARN with its path, and aws-auth without it.",
)
REFUSED = rule(
    "eks-access-entry-refused",
    "error",
    "EKS refuses the access entry or its policy",
    symptom="The deploy stops with InvalidParameterException or ResourceInUseException.",
    fix="Give each principal only one entry. Only an entry of the type STANDARD takes a user name, groups "
    "and access policies.",
)
_USE_POLICY = "For system:masters, associate AmazonEKSClusterAdminPolicy. For nodes, use the type EC2_LINUX."
_NO_SERVICE = "Leave the entry out: only its service can make one for such a role."


def is_principal(arn: Value[str]) -> Answer:
    other = eks.NO_PRINCIPAL.fullmatch(arn.spelled)
    has_no_account = bool(re.match(r"arn:[\w-]+:iam:::", arn.spelled))
    return yes_if(not other).otherwise(WRONG_ARN, at=arn, expected="the ARN of a role or a user") & yes_if(
        not has_no_account
    ).otherwise(WRONG_ARN, at=arn, expected="an ARN with its account").certain_if(False)


@audit(AccessEntry)
def entry_is_accepted(graph: Graph, entry: AccessEntry) -> Iterator[Answer]:
    entries = graph.part(Entries, graph.clusters.place_named(entry.cluster_name))
    # What exists has been accepted, unless the export is of a deploy that stopped.
    is_new = not (entry.resource.source.is_deployed or entry.resource.external)
    if entries.settings and entries.takes_entries.is_no:
        mode = entries.settings.mode
        expected = " or ".join(eks.ENTRY_MODES)
        yield NO.otherwise(WRONG_MODE, at=mode, expected=expected, also=[entry.resource], cause=mode.resource)
    yield is_principal(entry.principal_arn)
    yield _has_path(graph, entry.principal_arn)
    if is_new:
        arn = entry.principal_arn
        is_own = yes_if(eks.SERVICE_LINKED not in arn.spelled)
        yield is_own.otherwise(REFUSED, at=arn, expected="no service-linked role", fix=_NO_SERVICE)
        yield from _has_free_names(entry)
        yield _is_the_only_one(graph, entries, entry)


def _has_path(graph: Graph, arn: Value[str]) -> Answer:
    role = role_meant(graph, arn)
    if role and not role_of(graph, arn) and arn.equals(role.spelled_arn).is_no:
        expected = role.arn.instead(role.spelled_arn).shown
        return NO.otherwise(WRONG_ARN, at=arn, expected=expected, also=[role.resource])
    expected = "the role's path, which starts with /aws-reserved/sso.amazonaws.com/"
    is_whole = yes_if(":role/AWSReservedSSO_" not in arn.spelled)
    is_there = arn.resource is not None and arn.resource.source.is_deployed
    return is_whole.otherwise(WRONG_ARN, at=arn, expected=expected).certain_if(not is_there)


def _has_free_names(entry: AccessEntry) -> Iterator[Answer]:
    if entry.type.spelled in eks.NODE_TYPES:
        for given in (
            each
            for each in (entry.user_name, entry.groups)
            if any(one.is_literal and one.spelled for one in each.each())
        ):
            yield NO.otherwise(REFUSED, at=given, expected=f"nothing for the type {entry.type.spelled}")
    elif entry.type.spelled == "STANDARD":
        if any(each.spelled.startswith("system:") for each in entry.groups.each()):
            yield NO.otherwise(REFUSED, at=entry.groups, expected="no group of system:", fix=_USE_POLICY)
        if entry.user_name.spelled.startswith(eks.RESERVED_USERS):
            expected = f"a name that starts with none of {' '.join(eks.RESERVED_USERS)}"
            yield NO.otherwise(REFUSED, at=entry.user_name, expected=expected, fix=_USE_POLICY)
        if entry.user_name.is_literal and eks.BARE_SESSION.match(entry.user_name.spelled):
            fix = "Write it like 'team:{{SessionName}}'."
            yield NO.otherwise(REFUSED, at=entry.user_name, expected="a colon before the session", fix=fix)


def _is_the_only_one(graph: Graph, entries: Entries, entry: AccessEntry) -> Answer:
    """Only warns, as an entry that exists may have been imported."""
    key, arn, settings = key_of(graph, entry.principal_arn), entry.principal_arn, entries.settings
    first = next(
        each
        for each in [*entries.entries.get(key, ()), entry]
        if each.resource.source is entry.resource.source
    )
    is_creators = entries.creator.is_definite and key_of(graph, entries.creator) == key
    if first is not entry:
        other, actual = first.resource, "a second one"
    elif settings and is_creators and settings.creator_is_admin.is_on().is_yes:
        other, actual = settings.resource, "one for the creator, whom EKS gives its own"
    else:
        return YES
    expected = "one entry for a principal"
    return NO.otherwise(REFUSED, at=arn, expected=expected, actual=actual, also=[other]).certain_if(False)


@audit(AccessPolicy)
def policy_is_accepted(graph: Graph, policy: AccessPolicy) -> Iterator[Answer]:
    if policy.resource.source.is_deployed:
        return
    if re.match(r"arn:[^:]+:iam:", policy.policy_arn.spelled):
        fix = "Use one of EKS's access policies. IAM policies give no rights in a cluster."
        expected = "arn:aws:eks::aws:cluster-access-policy/NAME"
        yield NO.otherwise(REFUSED, at=policy.policy_arn, expected=expected, fix=fix)
    fix = "Give the scope's type namespace with a list of namespaces, or cluster without one."
    if (policy.scope.equals("namespace") & ~policy.namespaces.is_set()).is_yes:
        yield NO.otherwise(REFUSED, at=policy.namespaces, expected="a namespace", fix=fix)
    if policy.scope.spelled == "cluster" and any(each.is_literal for each in policy.namespaces.each()):
        yield NO.otherwise(REFUSED, at=policy.namespaces, expected="none for the whole cluster", fix=fix)
    entries = graph.part(Entries, graph.clusters.place_named(policy.cluster_name))
    key, arn = key_of(graph, policy.principal_arn), policy.principal_arn
    for entry in (each for each in entries.entries.get(key, ()) if each.type.spelled in eks.NODE_TYPES):
        yield NO.otherwise(REFUSED, at=entry.type, expected="STANDARD", also=[policy.resource])
    is_known = entries.settings is not None and entries.settings.resource.is_complete
    if is_known and key not in entries.entries and entries.may_have_other(arn).is_no:
        fix = "Declare an access entry for the principal, and make the association depend on it."
        yield NO.otherwise(REFUSED, at=arn, expected="a principal with an entry", fix=fix).certain_if(False)
