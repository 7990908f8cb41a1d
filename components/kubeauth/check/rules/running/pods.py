"""A webhook gives a pod its identity once, when the pod is admitted."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kubeauth.check.answers import NO, NOT_NEEDED, Answer, all_of
from kubeauth.check.findings import Rule, rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.pod_identity import PodIdentityLogin
from kubeauth.check.graph.aws.tokens import is_sent_to_webhook
from kubeauth.check.graph.kubernetes.running import (
    AGENT_VARIABLE,
    RunningLogin,
    has_pod_identity,
    pods_by_account,
)
from kubeauth.check.graph.logins import IdentityLogin
from kubeauth.check.model.kubernetes import ServiceAccount, Workload
from kubeauth.check.proofs import audit, step
from kubeauth.check.values import ABSENT, Absent, Known, Value, part_of
from kubeauth.facts.addons.aws import eks_webhook
from kubeauth.facts.aws import irsa
from kubeauth.facts.azure import workload_identity

_NO_IDENTITY = "The SDK finds no credentials, or uses the node's or an earlier identity and is denied."
PREDATES = rule(
    "pod-predates-identity",
    "error",
    "The pod started before its service account got its current identity",
    symptom=_NO_IDENTITY,
    fix="Restart it, with `kubectl rollout restart`.",
)
NOT_INJECTED = rule(
    "pod-not-injected",
    "error",
    "No webhook gave the pod the identity of its service account",
    symptom=_NO_IDENTITY,
    fix="Restart it. If the new pod has none either, the identity webhook is missing or failing: see "
    "`kubectl get mutatingwebhookconfigurations`.",
)
WITHDRAWN = rule(
    "pod-outlives-identity",
    "warning",
    "The service account has lost its identity annotation, so restarted pods get no identity",
    symptom="None until the pod restarts; then it has no credentials.",
    fix="Put the account's annotation back, if the workload still needs the identity.",
)
_NAMED_PODS = 5


class _Webhook(NamedTuple):
    annotation: str
    variable: str
    """Holds the annotation's value."""
    token_variable: str
    skip_annotation: str
    split: Callable[[str], list[str]]


_AWS = _Webhook(
    irsa.ROLE_ANNOTATION,
    irsa.ROLE_VARIABLE,
    irsa.TOKEN_VARIABLE,
    irsa.SKIP_ANNOTATION,
    eks_webhook.skipped_containers,
)
_AZURE = _Webhook(
    workload_identity.AZURE_CLIENT_ANNOTATION,
    "AZURE_CLIENT_ID",
    "AZURE_FEDERATED_TOKEN_FILE",
    workload_identity.AZURE_SKIP_ANNOTATION,
    workload_identity.skipped_containers,
)


class _Lack(NamedTuple):
    rule: Rule
    variable: str
    expected: str = "a path"
    actual: str = "nothing"


def _webhook_of(login: IdentityLogin) -> _Webhook | None:
    if isinstance(login, PodIdentityLogin):
        return _AWS
    return next((each for each in (_AWS, _AZURE) if each.annotation == login.annotation), None)


@step("running pods", at=lambda login: login.pods[0])
def pods_have_the_identity(login: RunningLogin) -> Answer:
    identity, webhook = login.identity, _webhook_of(login.identity)
    if not (webhook and login.pods):
        return NOT_NEEDED
    lacking: dict[_Lack, list[Workload]] = defaultdict(list)
    for pod in login.pods:
        is_skipped = pod.skips(pod.containers, webhook.skip_annotation, webhook.split).is_yes
        if is_skipped or (webhook is _AWS and not is_sent_to_webhook(pod)):
            continue
        if isinstance(identity, PodIdentityLogin):
            lack = _lack_of_association(identity, pod)
        else:
            lack = _lack_of_annotation(login, pod, webhook)
        if lack:
            lacking[lack].append(pod)
    return all_of(
        NO.otherwise(
            lack.rule,
            at=part_of(pods[0].resource, f"env[{lack.variable}]"),
            expected=lack.expected,
            actual=f"{lack.actual} in {len(pods)} of {len(login.pods)} pods",
            also=[each.resource for each in pods[1:_NAMED_PODS]],
            # The secrets driver logs in for the pod, which may need nothing else.
        ).certain_if(not all(each.secret_mounts for each in pods))
        for lack, pods in lacking.items()
    )


def _lack_of_annotation(login: RunningLogin, pod: Workload, webhook: _Webhook) -> _Lack | None:
    account, template = login.account, login.graph.objects.controller_of(pod)
    wanted, actual = account.annotations[webhook.annotation], pod.variable(webhook.variable)
    if wanted.is_set().is_no or actual.hidden_parts or (webhook is _AWS and has_pod_identity(pod)):
        return None
    if webhook is _AZURE and not _has_label(pod):
        # Without the label in the template either, that is the fault.
        return _Lack(PREDATES, webhook.token_variable) if template and _has_label(template) else None
    since = _annotated_at(account, webhook.annotation)
    is_old = since is not None and pod.body["metadata"]["creationTimestamp"].spelled <= since
    if pod.variable(webhook.token_variable).is_set().is_no:
        return _Lack(PREDATES if is_old else NOT_INJECTED, webhook.token_variable)
    # With no template to tell, a pod that is newer than the annotation chose its identity itself.
    is_its_own = not template.variable(webhook.variable).is_set().is_no if template else since and not is_old
    # A sidecar that another webhook added may have a value of its own.
    if not is_its_own and wanted.is_one_of(each.variable(webhook.variable) for each in pod.containers).is_no:
        return _Lack(PREDATES, webhook.variable, wanted.shown, actual.shown)
    wanted, actual = account.annotations[irsa.AUDIENCE_ANNOTATION], _audience(pod)
    is_other = (wanted.is_set() & actual.is_set() & ~actual.equals(wanted)).is_yes
    if webhook is _AWS and is_other and not (template and _audience(template).is_set().is_yes):
        return _Lack(PREDATES, irsa.TOKEN_VARIABLE, f"a token for {wanted.shown}", f"one for {actual.shown}")
    return None


def _has_label(workload: Workload) -> bool:
    return workload.pod_labels[workload_identity.AZURE_POD_LABEL].is_on().is_yes


def _annotated_at(account: ServiceAccount, annotation: str) -> str | None:
    writes = account.body["metadata"]["managedFields"].each()
    ours = (
        each
        for each in writes
        if isinstance(each.at("fieldsV1", "f:metadata", "f:annotations", f"f:{annotation}"), Known)
    )
    return max((each["time"].spelled for each in ours), default=None) or None


def _audience(workload: Workload) -> Value[str]:
    volume = next((each for each in workload.volumes if each["name"].spelled == irsa.TOKEN_VOLUME), ABSENT)
    return volume.at("projected", "sources", 0, "serviceAccountToken", "audience")


def _lack_of_association(login: PodIdentityLogin, pod: Workload) -> _Lack | None:
    own = pod.variable(irsa.ROLE_VARIABLE)
    # On the way from IRSA, a pod that has not restarted still gets the same role.
    is_moving = own.equals(login.role_arn) & own.equals(login.account.annotations[irsa.ROLE_ANNOTATION])
    if has_pod_identity(pod) or is_moving.is_yes:
        return None
    return _Lack(NOT_INJECTED if own.is_set().is_no else PREDATES, AGENT_VARIABLE, "the agent's address")


@audit(lambda graph: graph.part(pods_by_account))
def no_pod_outlives_its_identity(graph: Graph, account: ServiceAccount) -> Iterator[Answer]:
    in_use = {_webhook_of(each) for each in IdentityLogin.of(graph, account)}
    for webhook in (_AWS, _AZURE) if account.is_declared else ():
        at = account.annotations[webhook.annotation]
        # Not by the token: Azure's webhook gives one to every labelled pod.
        left = [
            each
            for each in graph.part(pods_by_account)[account]
            if _was_injected(graph, each, webhook.variable)
        ]
        if left and isinstance(at, Absent) and webhook not in in_use:
            also = [each.resource for each in left[:_NAMED_PODS]]
            yield NO.otherwise(WITHDRAWN, at=at, expected=left[0].variable(webhook.variable).shown, also=also)


def _was_injected(graph: Graph, pod: Workload, variable: str) -> bool:
    template = graph.objects.controller_of(pod)
    return (
        template is not None
        and (pod.variable(variable).is_set() & ~template.variable(variable).is_set()).is_yes
    )
