"""What the one webhook for IRSA and Pod Identity makes of a pod."""

from collections.abc import Iterator

from kubeauth.check.answers import NO, YES, Answer, all_of, unknown
from kubeauth.check.findings import rule
from kubeauth.check.graph.aws import tokens
from kubeauth.check.model.kubernetes import ServiceAccount, Workload
from kubeauth.check.values import Absent, Hidden, Known
from kubeauth.facts import go_texts
from kubeauth.facts.addons.aws import eks_webhook
from kubeauth.facts.addons.aws.eks_webhook import Injection
from kubeauth.facts.aws import irsa
from kubeauth.facts.kubernetes.account_tokens import LIFETIMES

SHADOWED = rule(
    "irsa-shadowed",
    "warning",
    "Other credentials take precedence over the role of the pod's service account",
    symptom="AccessDenied, naming another identity than the role.",
    fix="Remove the annotation, or the association, variable or access key that takes precedence.",
)
NOT_PROJECTED = rule(
    "irsa-token-not-projected",
    "warning",
    "The pod names a token file that no volume provides",
    symptom="WebIdentityErr: failed fetching WebIdentity token: no such file or directory",
    fix="Mount a projected serviceAccountToken volume there. IrsaRole outputs the volume, its mount and "
    "the variables. The webhook of EKS adds no mount to a container that sets the role, the region and "
    "AWS_STS_REGIONAL_ENDPOINTS itself.",
)
REFUSED = rule(
    "irsa-pod-refused",
    "warning",
    "The token that the EKS webhook adds makes the pod invalid",
    symptom="No pod is created. The events say: mountPath must be unique; or, of expirationSeconds, may not "
    "specify a duration larger than 2^32 seconds.",
    fix="Mount nothing else at the folder of the webhook's token, and give token-expiration in seconds.",
)
NO_OTHERS = "no other credentials"
_DEFAULT_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token"


def webhook_serves(workload: Workload, account: ServiceAccount, injection: Injection) -> Answer:
    name_their_file = [tokens.sets(each, injection.variables[1]) for each in workload.containers]
    is_served = YES if name_their_file and all(name_their_file) else _is_not_skipped(workload)
    return is_served & all_of(_refusals(workload, account, injection))


def _is_not_skipped(workload: Workload) -> Answer:
    label, listing = workload.pod_labels[eks_webhook.SKIP_LABEL], irsa.SKIP_ANNOTATION
    # A chart may add labels that its values do not show, but none opts out of the webhook by itself.
    if isinstance(label, Hidden) and workload.chart is None:
        return label.doubt
    if isinstance(label, Known):
        fix = "Remove the label. Even with the value false, it keeps the pod from the webhook."
        return NO.otherwise(SHADOWED, at=label, expected="no such label", fix=fix)
    has_one_left = (~workload.skips(workload.containers, listing, eks_webhook.skipped_containers)).otherwise(
        SHADOWED,
        at=workload.pod_annotations[listing],
        expected=NO_OTHERS,
        actual="every container skipped by the webhook",
    )
    if not has_one_left.is_yes:
        return has_one_left
    return workload.keeps_main_container(listing, eks_webhook.skipped_containers)


def _refusals(workload: Workload, account: ServiceAccount, injection: Injection) -> Iterator[Answer]:
    for container in workload.all_containers:
        for path in (each["mountPath"] for each in container.mounts):
            if path.spelled == injection.folder and tokens.gets_mount(workload, container, injection):
                fix = f"Remove the mount, or name its volume {injection.volume_name}, as the webhook does."
                yield NO.otherwise(REFUSED, at=path, expected="another folder than the webhook's", fix=fix)
    for holder in (workload.pod_annotations, account.annotations):
        given = holder[eks_webhook.LIFETIME_ANNOTATION]
        if (seconds := go_texts.integer(given.spelled)) is not None:
            if seconds > LIFETIMES[-1] and tokens.gets_volume(workload, injection):
                yield NO.otherwise(REFUSED, at=given, expected=f"at most {LIFETIMES[-1]}")
            return


def is_projected(token: tokens.TokenFile) -> Answer:
    if isinstance(token.source, Absent) and token.path.spelled != _DEFAULT_TOKEN:
        at, expected = token.container.body["volumeMounts"], f"a volume with {token.path.shown}"
        return NO.otherwise(NOT_PROJECTED, at=at, expected=expected, actual="none")
    if isinstance(token.audience, Known):
        return YES
    return unknown(f"the audience of the token in the file of {token.workload.safe_title} is not known")
