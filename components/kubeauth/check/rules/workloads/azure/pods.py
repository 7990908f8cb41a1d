"""What the Azure webhook makes of a pod: its label, its token's lifetime, and its variables."""

from kubeauth.check.answers import NOT_NEEDED, YES, Answer, all_of, unknown, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph.azure.logins import AzureLogin
from kubeauth.check.graph.kubernetes.environment import variable
from kubeauth.check.graph.kubernetes.files import token_source
from kubeauth.check.model.kubernetes import Container, Workload
from kubeauth.check.proofs import step
from kubeauth.check.rules.workloads.azure.clusters import NOT_INJECTED
from kubeauth.check.rules.workloads.azure.identities import LIMIT, is_its_tenant
from kubeauth.check.values import Absent, Hidden, Known, Value
from kubeauth.facts import go_texts
from kubeauth.facts.azure import azure_federation
from kubeauth.facts.azure.workload_identity import (
    AZURE_AUDIENCE,
    AZURE_EXPIRY_ANNOTATION,
    AZURE_POD_LABEL,
    AZURE_PROXY_ANNOTATION,
    AZURE_PROXY_PORT_ANNOTATION,
    AZURE_SKIP_ANNOTATION,
    AZURE_TENANT_ANNOTATION,
    SOVEREIGN_AUDIENCES,
    skipped_containers,
)

LABEL = rule(
    "azure-pod-label-missing",
    "error",
    "The pod lacks the label that switches on Azure workload identity",
    symptom=NOT_INJECTED,
    fix=f'Label the pod template, not the Deployment or the account, with {AZURE_POD_LABEL}: "true".',
)
_TOKEN_VARIABLE = "AZURE_FEDERATED_TOKEN_FILE"


def _injected(login: AzureLogin) -> list[Workload]:
    """The workloads that need the webhook for this login."""
    return list(dict.fromkeys(each.workload for each in login.clients)) if login.needs_webhook else []


def _may_name_its_token(login: AzureLogin, workload: Workload) -> bool:
    """Most pods have an `envFrom` that is not known, so that counts only beside a projected token."""
    sources = (source for volume in workload.volumes for source in volume["projected"]["sources"].each())
    projects = any(not isinstance(each["serviceAccountToken"], Absent) for each in sources)
    return any(
        not isinstance(each.entry(_TOKEN_VARIABLE), Absent)
        or (projects and not variable(login.graph, workload, each, _TOKEN_VARIABLE).is_set.is_no)
        for each in workload.containers
    )


@step("tenant")
def tenant_is_the_identitys(login: AzureLogin) -> Answer:
    annotated = login.account.annotations[AZURE_TENANT_ANNOTATION]
    own = [each for each in login.clients if not isinstance(each.tenant_id, Absent)]
    answers = [is_its_tenant(login, each.tenant_id).certain_if(each.has_secret.is_no) for each in own]
    is_used = len(own) < len(login.clients)
    # Where each container has its own, a wrong one is still there for the next pod. An empty one is meant.
    is_left = login.client_id.keys[-1:] == (login.annotation,) and not (own and annotated.is_set().is_no)
    if (is_used or is_left) and not isinstance(annotated, Absent):
        answers.append(is_its_tenant(login, annotated).certain_if(is_used or not login.may_have_pods))
    return all_of(answers) if answers else NOT_NEEDED


@step("token lifetime")
def lifetime_is_accepted(login: AzureLogin) -> Answer:
    usual, workloads = login.account.annotations[AZURE_EXPIRY_ANNOTATION], _injected(login)
    # Each lifetime, and whether the webhook surely reads it.
    read = {} if workloads or usual.is_set().is_no else {usual: not login.may_have_pods}
    for each in workloads:
        asks, may_do_without = (
            each.pod_labels[AZURE_POD_LABEL].equals("true"),
            _may_name_its_token(login, each),
        )
        if not (asks.is_no and may_do_without):
            seconds = each.pod_annotations[AZURE_EXPIRY_ANNOTATION].or_else(usual)
            read[seconds] = read.get(seconds) or asks.is_yes or not may_do_without
    answers = [
        _is_lifetime(each).certain_if(is_read) for each, is_read in read.items() if not each.is_set().is_no
    ]
    return all_of(answers) if answers else NOT_NEEDED


def _is_lifetime(seconds: Value[str]) -> Answer:
    if not seconds.is_literal:
        return unknown(f"{seconds.path} is not known; check `pulumi stack export --show-secrets`")
    is_valid = yes_if(azure_federation.is_token_lifetime(seconds.spelled))
    return is_valid.otherwise(LIMIT, at=seconds, expected="3600 to 86400")


@step("pod label", at=lambda login: next(iter(login.workloads), None))
def pods_ask_for_the_token(login: AzureLogin) -> Answer:
    is_alone = all(each.pod_labels[AZURE_POD_LABEL].equals("true").is_no for each in login.workloads)
    answers = [_asks(login, each, is_alone) for each in _injected(login)]
    return all_of(answers) if answers else NOT_NEEDED


def _asks(login: AzureLogin, workload: Workload, is_alone: bool) -> Answer:
    skipped, label = workload.pod_annotations[AZURE_SKIP_ANNOTATION], workload.pod_labels[AZURE_POD_LABEL]
    has_one_left = (
        ~workload.skips(workload.containers, AZURE_SKIP_ANNOTATION, skipped_containers)
    ).otherwise(LABEL, at=skipped, expected="a container that is left", actual="none")
    if has_one_left.is_no:
        return has_one_left.certain_if(False)
    has_one_left &= workload.keeps_main_container(AZURE_SKIP_ANNOTATION, skipped_containers)
    answer = label.equals("true")
    if not workload.is_whole:
        answer = answer.or_doubt(f"the labels of {workload.safe_title} are not all in the inputs")
    # The webhook leaves the variable alone. A pod that was read from a cluster has the webhook's own.
    own = [each for each in workload.containers if not isinstance(each.entry(_TOKEN_VARIABLE), Absent)]
    if answer.is_no and _may_name_its_token(login, workload):
        answer = unknown(f"{workload.safe_title} sets up its token itself, which is not checked")
    elif not answer.is_no:
        answer &= all_of(_has_its_token(workload, each) for each in own)
    # Beside a labelled sibling, or with a secrets mount, this pod may need no token of its own.
    blamed = answer.otherwise(LABEL, at=label, expected="'true'")
    is_admitted = _takes_the_proxy(workload) if label.equals("true").is_yes else YES
    return has_one_left & is_admitted & blamed.certain_if(is_alone and not workload.secret_mounts)


def _has_its_token(workload: Workload, container: Container) -> Answer:
    source = token_source(container.variable(_TOKEN_VARIABLE), container.mounts, workload.volumes)
    is_for_entra = source["serviceAccountToken"]["audience"].is_one_of((AZURE_AUDIENCE, *SOVEREIGN_AUDIENCES))
    return is_for_entra.or_doubt(
        f"{workload.safe_title} sets {_TOKEN_VARIABLE} and mounts no token for Entra ID there; "
        "remove the variable, since the webhook's path differs between its versions"
    )


def _takes_the_proxy(workload: Workload) -> Answer:
    asked = workload.pod_annotations[AZURE_PROXY_ANNOTATION]
    if isinstance(asked, Absent):
        return YES
    on_host, port = workload.spec["hostNetwork"], workload.pod_annotations[AZURE_PROXY_PORT_ANNOTATION]
    fix = f"Remove {AZURE_PROXY_ANNOTATION}, which asks for the proxy with any value."
    answer = (~on_host.is_on()).otherwise(LIMIT, at=on_host, expected="false beside the proxy", fix=fix)
    if isinstance(hidden := port.or_hidden(), Hidden):
        answer &= hidden.doubt
    elif isinstance(port, Known):
        is_port = yes_if(0 < (go_texts.integer(port.spelled) or 0) < 2**16)
        answer &= is_port.otherwise(LIMIT, at=port, expected="a port", fix="Give a number up to 65535.")
    return asked.doubt if isinstance(asked, Hidden) and answer.is_no else answer


@step("credentials", at=lambda login: next(iter(login.workloads), None))
def no_secret_comes_first(login: AzureLogin) -> Answer:
    answers = [
        (~each.has_secret)
        .explained(f"{each.workload.safe_title} may have a client secret: {each.has_secret.reason}")
        .or_doubt(
            f"an AZURE_CLIENT_SECRET or the like would come before the account of {each.workload.safe_title}"
        )
        for each in login.clients
    ]
    return all_of(answers) if answers and login.needs_webhook else NOT_NEEDED
