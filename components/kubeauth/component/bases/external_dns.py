"""What the external-dns components of all clouds share: keywords, outputs and children."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypedDict

import pulumi
from pulumi import Input, Output
from pulumi_kubernetes.apps.v1 import Deployment
from pulumi_kubernetes.core import v1 as core
from pulumi_kubernetes.rbac.v1 import ClusterRole, ClusterRoleBinding

from kubeauth.component.bases import dns_namespace, dns_ownership
from kubeauth.component.bases.external_dns_workload import Pod, Workload
from kubeauth.component.bases.identity import ServiceAccountMode, WorkloadIdentity, parse_mode
from kubeauth.component.children import Children
from kubeauth.component.keywords import Keywords
from kubeauth.component.lineage import Component
from kubeauth.component.outputs import after, lift
from kubeauth.facts import values
from kubeauth.facts.addons import external_dns
from kubeauth.facts.addons.external_dns import Instance
from kubeauth.facts.kubernetes import names
from kubeauth.facts.values import Invalid


class ExternalDnsOptions(TypedDict, total=False):
    """The keywords of external-dns on every cloud.

    :param sources: What external-dns watches; its RBAC follows. Default: `service` and `ingress`.
    :param policy: `"upsert-only"`, `"create-only"`, or `"sync"`, which also deletes.
        Default: `"upsert-only"`.
    :param record_types: The types to manage. Default: `A`, `AAAA` and `CNAME`.
    :param annotation_prefix: The prefix of the annotations it reads.
        Default: `"external-dns.alpha.kubernetes.io/"`, whatever the version.
    :param txt_prefix: The prefix of ownership records. Default: `"extdns-%{record_type}."`.
    :param txt_suffix: A suffix instead of that prefix, to take over an installation with one. Default: none.
    :param txt_wildcard_replacement: Stands for `*` in ownership records. Default: `"_wildcard"`.
    :param previous_owner_id: After a change of `owner_id`: the old one, whose records it takes over. Default:
        none.
    :param abandon_records: Allows a change of `owner_id` or of a `txt_` keyword. external-dns then no longer
        manages the records that it made before. Default: False.
    :param namespace: Default: `"external-dns"`.
    :param create_namespace: Create the namespace if it is missing. It is never deleted. Default: True, unless
        the namespace is built in, the service account is patched, or `role_only` leaves it to the chart.
    :param service_account: Also names the Deployment. Default: `"external-dns"`.
    :param service_account_mode: `"create"` the service account, `"patch"` one that exists, or leave it
        `"external"`. Default: `"create"`; `"external"` with `role_only`.
    :param role_only: Create only the identity. Install the upstream chart with the output `helm_values`.
        Default: False.
    :param version: The image tag, v0.20.0 or later. Default: `"v0.22.0"`.
    :param image_repository: A mirror of the image. Default: upstream's.
    :param image_pull_secrets: Names of Secrets for that mirror. Default: none.
    :param extra_args: Further flags, like `"--interval=5m"`. Default: none.
    :param extra_env: Further environment variables; their values are secrets in state. Default: none.
    :param resources: The container's resources. Default: requests of 10m CPU and 64Mi.
    :param node_selector: Default: Linux nodes.
    :param tolerations: Default: none.
    :param affinity: Default: none.
    :param priority_class_name: Default: none.
    :param skip_await: Do not wait for the pod, as on a cluster that has no nodes yet. Default: False.
    """

    sources: Input[Sequence[Input[str]]]
    policy: Input[Literal["upsert-only", "create-only", "sync"]]
    record_types: Input[Sequence[Input[str]]]
    annotation_prefix: Input[str]
    txt_prefix: Input[str] | None
    txt_suffix: Input[str] | None
    txt_wildcard_replacement: Input[str]
    previous_owner_id: Input[str] | None
    abandon_records: bool
    namespace: Input[str]
    create_namespace: bool | None
    service_account: Input[str]
    service_account_mode: ServiceAccountMode | None
    role_only: bool
    version: Input[str]
    image_repository: Input[str]
    image_pull_secrets: Input[Sequence[Input[str]]] | None
    extra_args: Input[Sequence[Input[str]]] | None
    extra_env: Input[Mapping[str, Input[str]]] | None
    resources: Input[core.ResourceRequirementsArgs | core.ResourceRequirementsArgsDict] | None
    node_selector: Input[Mapping[str, Input[str]]] | None
    tolerations: Input[Sequence[Input[core.TolerationArgs | core.TolerationArgsDict]]] | None
    affinity: Input[core.AffinityArgs | core.AffinityArgsDict] | None
    priority_class_name: Input[str] | None
    skip_await: bool


_DEFAULTS: dict[str, Any] = dict.fromkeys(ExternalDnsOptions.__annotations__) | {
    "sources": external_dns.DEFAULT_SOURCES,
    "policy": "upsert-only",
    "record_types": external_dns.DEFAULT_RECORD_TYPES,
    "annotation_prefix": external_dns.ANNOTATION_PREFIX,
    "txt_wildcard_replacement": external_dns.TXT_WILDCARD_REPLACEMENT,
    "namespace": "external-dns",
    "service_account": "external-dns",
    "abandon_records": False,
    "role_only": False,
    "version": external_dns.VERSION,
    "image_repository": external_dns.IMAGE_REPOSITORY,
    "skip_await": False,
}


class Installation:
    """The shared keywords, checked."""

    def __init__(
        self,
        component: Component,
        owner_id: object,
        children: object,
        options: Mapping[str, Any],
        *,
        extra_argument: Callable[[object], str],
        extra_env: Callable[[object], dict[str, str]],
        further_children: Sequence[str] = (),
    ):
        keywords = component._keywords
        given = _DEFAULTS | keywords.plain(
            "keywords", options, lambda value: values.record(value, optional=list(_DEFAULTS))
        )

        def parse(keyword: str, parser: Callable[[Any], Any]) -> Any:
            return keywords.parse(keyword, given[keyword], parser)

        self.role_only = keywords.plain("role_only", given["role_only"], values.flag)
        self.skip_await = keywords.plain("skip_await", given["skip_await"], values.flag)
        self.mode: ServiceAccountMode = given["service_account_mode"] or (
            "external" if self.role_only else "create"
        )
        keywords.plain("service_account_mode", self.mode, parse_mode)
        self.creates_namespace = self._creates_namespace(keywords, given)
        if keywords.at_most_one(txt_prefix=given["txt_prefix"], txt_suffix=given["txt_suffix"]) is None:
            given["txt_prefix"] = external_dns.TXT_PREFIX
        for keyword, empty in {"txt_prefix": "", "txt_suffix": "", "extra_env": {}}.items():
            given[keyword] = empty if given[keyword] is None else given[keyword]
        given["extra_args"] = lift(_secret_if_it_holds_a_credential, given["extra_args"])
        self.settings = lift(
            external_dns.Settings,
            keywords.parse("owner_id", owner_id, external_dns.owner_id),
            parse("sources", values.set_of(external_dns.source)),
            parse("policy", external_dns.policy),
            parse("annotation_prefix", external_dns.annotation_prefix),
            parse("txt_prefix", external_dns.txt_affix),
            parse("txt_suffix", external_dns.txt_affix),
            parse("txt_wildcard_replacement", external_dns.wildcard_replacement),
            parse("record_types", values.set_of(external_dns.record_type)),
            parse("extra_args", external_dns.extra_arguments(extra_argument)),
            keywords.optional("previous_owner_id", given["previous_owner_id"], external_dns.owner_id),
        )
        if keywords.plain("abandon_records", given["abandon_records"], values.flag):
            keywords.warn(
                "abandon_records=True, so a change of owner_id is not checked. Remove it after this deploy."
            )
        else:
            self.settings = dns_ownership.checked(component, self.settings)
        keys = [] if self.role_only else ["cluster_role", "cluster_role_binding", "deployment"]
        if self.creates_namespace:
            keys.append("namespace")
        self.children = Children(keywords, children, [*keys, *further_children])
        if given["extra_env"] != {}:
            self.hide_pod_spec()
        self.workload = Workload(
            namespace=parse("namespace", _new_namespace if self.creates_namespace else names.label),
            service_account=parse("service_account", names.label),
            settings=self.settings,
            image_repository=parse("image_repository", external_dns.image_repository),
            version=parse("version", external_dns.version),
            extra_env=parse("extra_env", extra_env),
            resources=given["resources"],
            placement={
                "nodeSelector": given["node_selector"],
                "tolerations": given["tolerations"],
                "affinity": given["affinity"],
                "priorityClassName": given["priority_class_name"],
                "imagePullSecrets": keywords.optional(
                    "image_pull_secrets",
                    given["image_pull_secrets"],
                    values.list_of(lambda secret: {"name": names.subdomain(secret)}, allow_empty=True),
                ),
            },
        )

    def hide_pod_spec(self) -> None:
        # The Kubernetes provider keeps a copy of the inputs among the outputs.
        self.children.hide_outputs("deployment", "spec", "__inputs")

    def _creates_namespace(self, keywords: Keywords, given: Mapping[str, Any]) -> bool:
        if given["create_namespace"] is not None:
            return keywords.plain("create_namespace", given["create_namespace"], values.flag)
        built_in = isinstance(given["namespace"], str) and given["namespace"] in names.BUILT_IN_NAMESPACES
        return not (built_in or self.mode == "patch" or (self.role_only and self.mode == "external"))


def _secret_if_it_holds_a_credential(value: object) -> object:
    return Output.secret(value) if external_dns.CREDENTIAL_FLAG.search(repr(value)) else value


def _new_namespace(value: object) -> str:
    name = names.label(value)
    if name in names.BUILT_IN_NAMESPACES:
        raise Invalid("exists in every cluster", "Give create_namespace=False.")
    return name


def warn_of_apex(keywords: Keywords, settings: Input[external_dns.Settings], other_fix: str = "") -> None:
    def warn(parsed: external_dns.Settings) -> None:
        if not parsed.can_own_apex:
            keywords.warn(
                "with this txt_prefix, the ownership record of a zone's apex falls outside the zone, so an "
                f"apex record is never updated. Use one like '{external_dns.TXT_PREFIX}'{other_fix}."
            )

    lift(warn, settings)


class ExternalDns(Component):
    """A cloud's component calls `_prepare`, makes its identity, and calls `_install`."""

    namespace: Output[str]
    service_account_name: Output[str]
    annotations: Output[dict[str, str]]
    """The annotations that a service account needs in order to use the identity."""
    annotation_prefix: Output[str]
    helm_values: Output[dict[str, Any]]
    """Values for the upstream chart, 1.21.1 or later."""
    namespace_resource: core.Namespace | core.NamespacePatch | None
    """Child. The namespace, if the component creates it."""
    cluster_role: ClusterRole | None
    """Child. What external-dns may do in the cluster."""
    cluster_role_binding: ClusterRoleBinding | None
    """Child. Binds that role to the service account."""
    deployment: Deployment | None
    """Child. external-dns itself. None with `role_only`."""

    def _prepare(self, name: str, installation: Installation) -> dict[str, Any]:
        """Makes the namespace, and gives the keywords that every identity takes."""
        child = pulumi.ResourceOptions(parent=self)
        workload = installation.workload
        self.namespace_resource = None
        if installation.creates_namespace:
            self.namespace_resource = dns_namespace.declare(name, workload.namespace, installation.children)
            workload = replace(workload, namespace=after(workload.namespace, self.namespace_resource))
        dns_namespace.keep_earlier(self)
        self._installation, self._workload = installation, workload
        return {
            "namespace": workload.namespace,
            "service_account": workload.service_account,
            "service_account_mode": installation.mode,
            "opts": child,
        }

    def _install(
        self,
        name: str,
        identity: WorkloadIdentity,
        instance: Input[Instance],
        *,
        pod_annotations: Mapping[str, Input[str]],
        pod_labels: Mapping[str, str] | None = None,
        files: Mapping[str, Input[str]] | None = None,
        after_also: Sequence[pulumi.Resource] = (),
        outputs: Mapping[str, Any],
    ) -> None:
        """`pod_annotations` name the identity: a pod learns it only when it starts."""
        installation = self._installation
        pod = Pod(instance, pod_annotations, pod_labels or {}, files or {})
        self.namespace, self.annotations = identity.namespace, identity.annotations
        self.annotation_prefix = Output.from_input(
            lift(lambda each: each.annotation_prefix, installation.settings)
        )
        self.service_account_name = after(identity.service_account_name, *after_also)
        self.helm_values = after(
            self._workload.chart_values(
                pod, self.annotations, create_account=installation.mode == "external"
            ),
            self.service_account_name,
        )
        self.cluster_role = self.cluster_role_binding = self.deployment = None
        if not installation.role_only:
            self.cluster_role, self.cluster_role_binding, self.deployment = self._workload.declare(
                name,
                pod,
                installation.children,
                depends_on=[identity, *after_also],
                skip_await=installation.skip_await,
            )
        ownership = Output.unsecret(
            Output.from_input(installation.settings).apply(lambda each: each.ownership)
        )
        # Only once the pod has it: an update that failed must be checked again.
        self._note(dns_ownership.NOTE, after(ownership, self.deployment or self.service_account_name))
        self.register_outputs({**outputs, "annotationPrefix": self.annotation_prefix})
