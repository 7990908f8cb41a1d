"""Rules speak of Pulumi's things. This is what someone who writes Terraform reads instead."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from kubeauth.check.engine import Followed
from kubeauth.check.findings import Fault
from kubeauth.check.proofs import UNREACHED
from kubeauth.check.resources import Resource, Source

_PLAN = "a plan or the state (`terraform show -json`)"
_PHRASES = {
    # What would show a value.
    "`pulumi stack export` after it, or the project's folder": "the state after it, or the source's folder",
    "`pulumi stack export` with the cluster's stack": "the state, with that of the cluster's root",
    "`pulumi stack export` of its stack": "the state of its root",
    "`pulumi stack export --show-secrets`": _PLAN,
    "`pulumi stack export`": _PLAN,
    "write a preview with --show-sames": "see what is 'not checked', or check a whole plan",
    "the mocks cannot tell whether it names the declared one; check `pulumi stack export`": (
        "it may name the declared one, whose account, project or generated name the source does not give; "
        f"set allowed_account_ids or project on the provider, or check {_PLAN}"
    ),
    "a look-up, a secret or a stack": "a data source, a secret or a root",
    "' is not in the inputs; add the stack that declares it": (
        "' is not in the inputs; add the root that declares it, or give the --var-file that switches it on"
    ),
    "add the stack": "add the root",
    "add its stack": "add its root",
    "add its own stack": "add its own root",
    "the cluster's stack": "the cluster's root",
    "fewer stacks": "fewer roots",
    "other stacks": "other roots",
    "deploy this stack": "apply this root",
    # Types and arguments.
    "allowedAccountIds": "allowed_account_ids",
    "client_id_lists": "client_id_list",
    "aws.iam.OpenIdConnectProvider": "aws_iam_openid_connect_provider",
    "aws.eks.PodIdentityAssociation": "aws_eks_pod_identity_association",
    "RolePolicyAttachment, RolePolicy, IAMMember": (
        "aws_iam_role_policy_attachment, aws_iam_role_policy, google_*_iam_member"
    ),
    "RolePolicyAttachment": "aws_iam_role_policy_attachment",
    "PolicyAttachment, which": "aws_iam_policy_attachment, which",
    "IAMBinding, on": "google_project_iam_binding, on",
    "IAMPolicy, on": "google_project_iam_policy, on",
    "IAMMember": "google_*_iam_member",
    "role's arn output": "role's arn attribute",
    "Build it with Output.json_dumps if it holds Outputs.": "Build it with jsonencode.",
    "principal_type='ServicePrincipal'. Without it, azure-native sends 'User'.": (
        'principal_type = "ServicePrincipal".'
    ),
    # Options.
    "protect=True": "lifecycle.prevent_destroy",
    "retain_on_delete or protect": "lifecycle.prevent_destroy",
    "with retain_on_delete, and": "with lifecycle.prevent_destroy, and",
    "Before you remove the other, deploy it with retain_on_delete=True.": (
        "Replace the other with a removed block that has destroy = false."
    ),
    "Give the new resource the old one's name as an alias": "Add a moved block from the old address",
    "`pulumi state delete`": "`terraform state rm`",
    "`pulumi up --refresh`": "`terraform apply`",
    "give it replace_on_changes=['targetRoleArn'] and delete_before_replace=True, as PodIdentityRole does": (
        "apply with -replace=ADDRESS"
    ),
    "Use PodIdentityRole's service_account_name; or make": "Make",
    "pulumiverse_time.Sleep": "time_sleep",
    "let Pulumi wait": "keep wait_for_rollout",
    " Without metadata.name, Pulumi adds a random suffix.": "",
    ": without one, Pulumi adds a random suffix": "",
    # A provider block is no kubeconfig.
    "the provider's kubeconfig": "the provider's host",
    "it is a file on the runner; give its content": (
        "it is a file on the runner; give the provider a host and an exec block"
    ),
    "a kubeconfig whose current context names this cluster and a user, with all that the user's login": (
        "the provider this cluster's host and CA, with all that its login"
    ),
    "base64 of PEM text": "PEM text",
    "base64 of that again": "base64 of it, which needs base64decode",
    "; or v1 with an interactiveMode, if": "; or v1, if",
    "Use an exec plugin, which": "Use an exec block, which",
    # Our components are Pulumi's.
    "Use ServiceAccountAccess and `kubeauth token`; for a pod, projected_token().": (
        "Use `kubectl create token`; for a pod, a projected serviceAccountToken volume."
    ),
    "ServiceAccountAccess with request_node_certificates=True": "a service account that may request them",
    "Correct the field, or let EncryptionConfig write the file.": "Correct the field.",
    " For Pulumi, kubeauth.aws.addons has these policies ready-made.": "",
}
_COMPONENT = r"(?:\w*ExternalDns\w*|IrsaRole|ServiceAccountAccess|BootstrapTokenSecret|AksKubeloginProvider)"
_OFFER = (
    rf"(?<=\.) (?:With )?{_COMPONENT}\b[^.]*\.|, as (?:{_COMPONENT}|projected_token\(\)) does"
    r"|[,;] or use (?:NodePassword|projected_token\(\)|(?:(?:Eks|Aks|Gke)EncryptionKey(?:, | or )?)+)"
)
_PATTERN = "|".join([*map(re.escape, sorted(_PHRASES, key=len, reverse=True)), _OFFER])
_PULUMI = ("export", "preview", "program", "policy")


@lru_cache(maxsize=1024)
def for_terraform(text: str) -> str:
    return re.sub(_PATTERN, lambda found: _PHRASES.get(found[0], ""), text)


@lru_cache(maxsize=1024)
def for_manifests(text: str) -> str:
    return re.sub(r"\b(add (?:the|its|its own)) stack\b", r"\1 root", re.sub(_OFFER, "", text))


def is_all_terraform(sources: Sequence[Source]) -> bool:
    """But for manifests."""
    others = [each for each in sources if not each.format.startswith("terra")]
    return len(others) < len(sources) and not any(each.kind in _PULUMI for each in others)


def reworded(run: Followed) -> Followed:
    """What is of neither tool, such as a manifest, goes with Terraform unless Pulumi is among the inputs."""
    terraform = {each for each in run.sources if each.format.startswith("terra")}
    if not terraform and any(each.kind != "manifests" for each in run.sources):
        return run
    has_pulumi = not is_all_terraform(run.sources)

    def wording(resource: Resource | None) -> Callable[[str], str]:
        if not terraform:
            return for_manifests
        return for_terraform if not has_pulumi or (resource and resource.source in terraform) else str

    def fault(old: Fault) -> Fault:
        say = wording(next(iter(old.resources), None))
        return old._replace(expected=say(old.expected), actual=say(old.actual), fix=say(old.fix))

    for proof in run.proofs:
        for number, step in enumerate(proof.steps):
            if (answer := step.answer) is not UNREACHED and (answer.doubts or answer.faults):
                doubts = tuple(map(wording(step.resource or proof.resource), answer.doubts))
                answer = replace(answer, doubts=doubts, faults=tuple(map(fault, answer.faults)))
                proof.steps[number] = step._replace(answer=answer)
    return replace(run, faults=list(map(fault, run.faults)), notes=list(map(wording(None), run.notes)))
