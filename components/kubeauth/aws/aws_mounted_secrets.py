from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TypedDict
from weakref import WeakKeyDictionary

import pulumi
import pulumi_aws as aws
from pulumi import Input, Output

from kubeauth.aws import grants
from kubeauth.aws.irsa_role import IrsaRole
from kubeauth.aws.pod_identity_role import PodIdentityRole
from kubeauth.aws.role import WorkloadRole, declare_policy
from kubeauth.component.bases.mounted_secrets import MountedSecrets, Volume
from kubeauth.component.bases.secret_entries import Entry, Kind, MountedFile, SyncedSecret, parse_secrets
from kubeauth.component.children import Child, Children
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.addons import secrets_store_providers as providers
from kubeauth.facts.aws import arns, aws_scopes, iam, irsa
from kubeauth.facts.values import Invalid

_SETTINGS = {"kms_key_arn": aws_scopes.key_arn}
_KINDS = {
    "secret": Kind(
        aws_scopes.secret,
        {"version": providers.aws_secret_version, "version_label": providers.aws_secret_label},
        _SETTINGS,
    ),
    "parameter": Kind(
        aws_scopes.parameter,
        {"version": providers.aws_parameter_version, "version_label": providers.aws_parameter_label},
        _SETTINGS,
    ),
}
_READ = {"secret": grants.secret_read, "parameter": grants.parameter_read}
# IAM limits the sum of a role's inline policies.
_INLINE_POLICIES: WeakKeyDictionary[WorkloadRole, list[Input[str]]] = WeakKeyDictionary()


class MountedSecret(TypedDict, total=False):
    """A secret or a parameter."""

    secret: Input[str]
    """A secret of Secrets Manager: its whole ARN, or its name in the role's AWS account."""
    parameter: Input[str]
    """Instead, a parameter of Parameter Store: its ARN, or its name in the role's AWS account."""
    kms_key_arn: Input[str]
    """Its customer-managed KMS key. Default: none."""
    version: Input[str]
    """The id of a secret's version, or the number of a parameter's. Default: the current one."""
    version_label: Input[str]
    """Instead, a label, like `"AWSPREVIOUS"`."""
    files: Mapping[str, MountedFile]
    """The files to write, by name. Default: one with the whole value, named after the entry's key."""
    grant: bool
    """Whether to grant read access. Give False if the identity already has it. Default: True."""


class AwsMountedSecrets(MountedSecrets):
    """Secrets and parameters as files in a pod, and the permission to read exactly those.

    :param identity: The identity that the pods run as. If it has a `target_provider`, its role in that AWS
        account gets the permission. If it has a `target_role_arn`, set `grant` to False in every entry, and
        attach the output `policy_document` to that role yourself.
    :param secrets: What to mount. Each key is a file name, unless its entry has `files`.
    :param region: The region of all the secrets. Default: the region of their ARNs.
    :param sync: Kubernetes Secrets to copy files to, by name. Default: none.
    :param class_name: The exact name of the SecretProviderClass, and of the volume. Default: `name`.
    :param mount_path: The folder of the files. Default: `/mnt/secrets/CLASS_NAME`.
    :param children: Options, overrides and adoption for `secret_provider_class` and `policy`. Default: none.
    """

    policy: aws.iam.RolePolicy | None
    """Child. An inline policy of its own, so that removing it leaves the role's other policies alone."""
    policy_document: Output[str]
    """The policy that reads all of `secrets`, even those with `grant` off."""

    def __init__(
        self,
        name: str,
        *,
        identity: IrsaRole | PodIdentityRole,
        secrets: Mapping[str, MountedSecret],
        region: Input[str] | None = None,
        sync: Mapping[str, SyncedSecret] | None = None,
        class_name: Input[str] | None = None,
        mount_path: Input[str] | None = None,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        keywords = self._begin(
            "kubeauth:index:AwsMountedSecrets", name, identity, (IrsaRole, PodIdentityRole), opts
        )
        if isinstance(identity, IrsaRole):
            keywords.derive("identity", _refuse_other_audience, identity._audience)
        entries = parse_secrets(keywords, secrets, _KINDS)
        volume = Volume.parse(
            keywords, name, entries, class_name=class_name, mount_path=mount_path, sync=sync
        )
        given_region = keywords.optional("region", region, arns.region)
        region = keywords.derive(
            "region", providers.aws_region, given_region, [each.name for each in entries]
        )
        objects = keywords.derive("secrets", providers.aws_objects, [each.stored() for each in entries])
        role, role_arn = _reader(identity)
        needed = {each.key: _statements(keywords, each, region, role_arn) for each in entries}
        granted = [needed[each.key] for each in entries if each.is_granted]
        if granted and role is None:
            keywords.refuse(
                "identity",
                "gives its pods the role in target_role_arn, which this program cannot grant anything",
                "Use target_provider there; or set 'grant': False on each secret, "
                "and give that role this component's policy_document.",
            )
        child_keys = ["secret_provider_class"]
        if granted:
            child_keys.append("policy")
        parts = Children(keywords, children, child_keys)

        self.policy_document = Output.from_input(lift(_document, list(needed.values())))
        self.policy = None
        if granted and role is not None:
            keywords.plain("name", name, iam.auto_named_policy)
            document = lift(_document, granted)
            beside = _INLINE_POLICIES.setdefault(
                identity, [identity.policy.policy] if identity.policy else []
            )
            keywords.derive("secrets", _refuse_too_large, [document])
            beside.append(document)
            keywords.derive("secrets", _refuse_too_large, list(beside))
            there = role.get_provider("aws:iam/rolePolicy:RolePolicy")
            self.policy = declare_policy(name, parts, "policy", role, document, there)
        self._mount(
            name,
            identity,
            volume,
            parts,
            provider="aws",
            parameters={
                "region": region,
                "usePodIdentity": "true" if isinstance(identity, PodIdentityRole) else "false",
                "objects": objects,
            },
            grants=[self.policy] if self.policy else [],
        )


def _refuse_other_audience(audience: str) -> None:
    if audience != irsa.AUDIENCE:
        raise Invalid(
            f"is an audience that the mount cannot use: AWS's provider always logs in with {irsa.AUDIENCE!r}",
            "Leave out the IrsaRole's audience.",
            culprit=audience,
        )


def _reader(identity: WorkloadRole) -> tuple[aws.iam.Role | None, Output[str]]:
    """The role that pods end up with, if this program has it; and its ARN."""
    if not isinstance(identity, PodIdentityRole) or identity.assume_policy is None:
        return identity.role, identity.role_arn
    if identity.target_role:
        return identity.target_role, identity.target_role.arn
    return None, identity.association.target_role_arn.apply(str)


def _statements(
    keywords: Keywords, entry: Entry, region: Input[str], role_arn: Output[str]
) -> Input[list[iam.Statement]]:
    key = entry.settings["kms_key_arn"]
    keywords.derive(f"{entry.at}.kms_key_arn", _refuse_other_region, key, region)
    keywords.derive(entry.at, _check_account, keywords, entry.at, entry.name, role_arn)

    def read(name: str) -> Input[list[iam.Statement]]:
        # A first preview does not know the role's ARN, so only a name waits for it.
        account = None if name.startswith("arn:") else lift(arns.account_of, role_arn)
        grant = _READ[entry.kind](name, region=region, account=account, kms_key_arn=key)
        return grant.statements_in(lift(arns.partition_of, role_arn))

    return lift(read, entry.name)  # type: ignore[arg-type]  # apply unwraps the inner Output


def _refuse_other_region(key_arn: str | None, region: str) -> None:
    if key_arn is not None and aws_scopes.region_of(key_arn) != region:
        raise Invalid("is in another region than the secret", "Give the key of that region.", culprit=key_arn)


def _check_account(keywords: Keywords, at: str, name: str, role_arn: str) -> None:
    if not name.startswith("arn:"):
        return
    if arns.partition_of(name) != arns.partition_of(role_arn):
        raise Invalid("is in another partition than the role", "Start both ARNs alike.")
    if arns.account_of(name) != arns.account_of(role_arn):
        keywords.warn(
            f"{at} is in another account than the role. That account must allow the role too, "
            "on the secret and on its key, which must be a customer key."
        )


def _document(parts: Sequence[Sequence[iam.Statement]]) -> str:
    """Statements that differ only in their resource become one, so that more secrets fit."""
    resources: dict[str, list[str]] = {}
    shapes: dict[str, iam.Statement] = {}
    for statement in chain.from_iterable(parts):
        shape = repr({**statement, "Resource": None})
        shapes.setdefault(shape, statement)
        resources.setdefault(shape, []).extend(values.as_list(statement["Resource"]))
    return iam.document(
        [
            {**statement, "Resource": iam.one_or_list(values.unique(resources[shape]))}
            for shape, statement in shapes.items()
        ]
    )


def _refuse_too_large(policies: Sequence[str]) -> None:
    size = sum(map(iam.size, policies))
    if size > iam.INLINE_POLICY_LIMIT:
        raise Invalid(
            f"brings the role's inline policies to {size} characters, of {iam.INLINE_POLICY_LIMIT} allowed",
            "Set 'grant': False on some, and allow those in a managed policy.",
        )
