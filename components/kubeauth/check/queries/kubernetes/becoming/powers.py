"""The rights by which one subject can become another, and what each combination of them leads to."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from kubeauth.check.answers import Answer
from kubeauth.check.graph.kubernetes.rbac_rules import Policy, Rule
from kubeauth.facts.kubernetes.user_roles import RBAC

CERTIFICATES = "certificates.k8s.io"
WORKLOADS = {
    "CronJob": ("batch", "cronjobs"),
    "DaemonSet": ("apps", "daemonsets"),
    "Deployment": ("apps", "deployments"),
    "ReplicaSet": ("apps", "replicasets"),
    "ReplicationController": ("", "replicationcontrollers"),
    "StatefulSet": ("apps", "statefulsets"),
}
"""Those whose pod template can be changed. A Job's cannot."""
_CUSTOM_WORKLOADS = (
    *(("argoproj.io", each) for each in ("rollouts", "workflows", "cronworkflows")),
    *(("tekton.dev", each) for each in ("taskruns", "pipelineruns")),
    ("apps.openshift.io", "deploymentconfigs"),
    ("keda.sh", "scaledjobs"),
    ("serving.knative.dev", "services"),
)


@dataclass(frozen=True, eq=False)
class Power:
    """Any one of these requests gives it."""

    verbs: str
    types: tuple[tuple[str, str], ...]
    is_by_name: bool = True
    """Whether a rule with resourceNames counts. A request to create an object has no name."""
    is_cluster_wide: bool = False
    only: tuple[str, ...] = ()
    """The names that it is about."""


def _create(group: str, resource: str, is_cluster_wide: bool = False) -> Power:
    return Power("create", ((group, resource),), False, is_cluster_wide)


def _on(verbs: str, group: str, resource: str, is_cluster_wide: bool = False) -> Power:
    return Power(verbs, tuple((group, each) for each in resource.split()), True, is_cluster_wide)


def _signer(name: str) -> Power:
    return Power(
        "approve", ((CERTIFICATES, "signers"),), True, True, (f"kubernetes.io/{name}", "kubernetes.io/*")
    )


_CHANGE = "patch update"
RUN = Power("create", (("", "pods"), ("batch", "jobs"), *WORKLOADS.values()), is_by_name=False)
RUN_CUSTOM = Power("create", _CUSTOM_WORKLOADS, is_by_name=False)
MUTATE = _on(f"create {_CHANGE}", "admissionregistration.k8s.io", "mutatingwebhookconfigurations", True)
TOKEN = _on("create", "", "serviceaccounts/token")
NEW_ACCOUNT = _create("", "serviceaccounts")
# A WebSocket starts with a GET, and the answer to a patch has the whole object.
EXEC = _on("create get", "", "pods/exec pods/attach")
CHANGE_POD = _on(_CHANGE, "", "pods/ephemeralcontainers pods")
KUBELET = _on("create get", "", "nodes/proxy", True)
READ_SECRET = _on("get list watch patch", "", "secrets")
NEW_SECRET = _create("", "secrets")
PATCH_SECRET, REPLACE_SECRET = (_on(each, "", "secrets") for each in ("patch", "update"))
AS_ACCOUNT = _on("impersonate", "", "serviceaccounts")
AS_USER, AS_GROUP = (_on("impersonate", "", each, True) for each in ("users", "groups"))
BIND_ROLE, BIND_CLUSTER_ROLE = (_on("bind", RBAC, each) for each in ("roles", "clusterroles"))
NEW_BINDING, NEW_CLUSTER_BINDING = _create(RBAC, "rolebindings"), _create(RBAC, "clusterrolebindings", True)
CHANGE_BINDING = _on(_CHANGE, RBAC, "rolebindings")
CHANGE_CLUSTER_BINDING = _on(_CHANGE, RBAC, "clusterrolebindings", True)
ESCALATE, ESCALATE_CLUSTER = _on("escalate", RBAC, "roles"), _on("escalate", RBAC, "clusterroles", True)
CHANGE_ROLE, CHANGE_CLUSTER_ROLE = _on(_CHANGE, RBAC, "roles"), _on(_CHANGE, RBAC, "clusterroles", True)
NEW_ROLE, NEW_CLUSTER_ROLE = _create(RBAC, "roles"), _create(RBAC, "clusterroles", True)
ASK = _create(CERTIFICATES, "certificatesigningrequests", True)
APPROVE = _on(_CHANGE, CERTIFICATES, "certificatesigningrequests/approval", True)
FOR_CLIENTS, FOR_NODES = _signer("kube-apiserver-client"), _signer("kube-apiserver-client-kubelet")
AS_NEW_NODE = _create(CERTIFICATES, "certificatesigningrequests/nodeclient", True)
AWS_AUTH = Power(_CHANGE, (("", "configmaps"),), only=("aws-auth",))
# No rule gives these: a binding does, and the other powers.
HAS_ROLE, HAS_CLUSTER_ROLE, AS_ANYBODY = Power("Role", ()), Power("ClusterRole", ()), Power("anybody", ())


@dataclass(frozen=True, eq=False)
class Recipe:
    powers: tuple[Power, ...]
    """All of them, in one scope."""
    target: str
    """A table of `Targets`."""
    named: tuple[Power, ...] = ()
    """Those whose resourceNames name the target. With a name on any other, the step is unknown."""
    doubt: str = ""
    is_per_namespace: bool = False
    """Even a cluster-wide right gives nothing outside the namespaces."""


def _by_name(
    power: Power, target: str, *others: Power, doubt: str = "", per_namespace: bool = False
) -> Recipe:
    return Recipe((power, *others), target, (power,), doubt, per_namespace)


ANY_ACCOUNT, ANY_RULES = "pod of a new account", "any rules"
TOKEN_SECRETS = ("token Secret", "changed token Secret")
LESSER = {
    ANY_ACCOUNT: (*WORKLOADS, *TOKEN_SECRETS, "running pod", "new token Secret", "account"),
    "ClusterRole": ("Role",),
}
"""For a target, those that lead to nothing more. Whoever can bind any ClusterRole can bind cluster-admin."""
_OWN_BINDING = "it can add itself only to a binding that has that role already"
_OWN_ROLE = "no role that it may write is shown to be bound to it"
RECIPES = (
    Recipe((RUN,), "pod"),
    Recipe((RUN, NEW_ACCOUNT), ANY_ACCOUNT),
    Recipe((RUN_CUSTOM,), "pod", doubt="whether a controller makes pods of that type is not known"),
    Recipe((MUTATE,), "pod", doubt="its webhook must wait until somebody creates a pod there"),
    _by_name(TOKEN, "pod"),
    _by_name(TOKEN, ANY_ACCOUNT, NEW_ACCOUNT),
    *(_by_name(_on(_CHANGE, *type), kind) for kind, type in WORKLOADS.items()),
    _by_name(EXEC, "running pod"),
    _by_name(CHANGE_POD, "running pod"),
    Recipe((KUBELET,), "running pod"),
    _by_name(READ_SECRET, "token Secret"),
    _by_name(PATCH_SECRET, "changed token Secret"),
    Recipe((REPLACE_SECRET, READ_SECRET), "changed token Secret", (REPLACE_SECRET, READ_SECRET)),
    _by_name(AS_ACCOUNT, "account"),
    Recipe((NEW_SECRET, READ_SECRET), "new token Secret"),
    Recipe((NEW_SECRET, READ_SECRET, NEW_ACCOUNT), "account"),
    _by_name(AS_USER, "User"),
    _by_name(AS_GROUP, "Group", AS_ANYBODY),
    _by_name(BIND_CLUSTER_ROLE, "ClusterRole", NEW_CLUSTER_BINDING),
    _by_name(BIND_CLUSTER_ROLE, "ClusterRole", NEW_BINDING, per_namespace=True),
    _by_name(BIND_ROLE, "Role", NEW_BINDING),
    _by_name(BIND_CLUSTER_ROLE, "ClusterRole", CHANGE_CLUSTER_BINDING, doubt=_OWN_BINDING),
    _by_name(BIND_CLUSTER_ROLE, "ClusterRole", CHANGE_BINDING, doubt=_OWN_BINDING, per_namespace=True),
    _by_name(BIND_ROLE, "Role", CHANGE_BINDING, doubt=_OWN_BINDING),
    *(
        Recipe(powers, ANY_RULES, powers)
        for powers in (
            (ESCALATE, CHANGE_ROLE, HAS_ROLE),
            (ESCALATE_CLUSTER, CHANGE_CLUSTER_ROLE, HAS_CLUSTER_ROLE),
        )
    ),
    # It binds an empty role to itself, which needs no other right, and then fills it.
    Recipe((ESCALATE, CHANGE_ROLE, NEW_ROLE, NEW_BINDING), ANY_RULES, is_per_namespace=True),
    Recipe((ESCALATE, NEW_ROLE, BIND_ROLE, NEW_BINDING), ANY_RULES, is_per_namespace=True),
    Recipe((ESCALATE_CLUSTER, NEW_CLUSTER_ROLE, BIND_CLUSTER_ROLE, NEW_CLUSTER_BINDING), ANY_RULES),
    *(Recipe((ESCALATE, each), ANY_RULES, (), _OWN_ROLE, True) for each in (CHANGE_ROLE, NEW_ROLE)),
    *(
        Recipe((ESCALATE_CLUSTER, each), ANY_RULES, (), _OWN_ROLE)
        for each in (CHANGE_CLUSTER_ROLE, NEW_CLUSTER_ROLE)
    ),
    Recipe((ASK, APPROVE, FOR_CLIENTS), "certificate"),
    Recipe((ASK, APPROVE, FOR_NODES), "node"),
    Recipe((ASK, AS_NEW_NODE), "node"),
    Recipe((AWS_AUTH,), "aws-auth"),
)


class Use(NamedTuple):
    """What a policy has of a power."""

    name: str
    """Empty for any."""
    answer: Answer
    text: str
    """Such as "create pods"."""


def _by_resource() -> dict[str, list[tuple[Power, str]]]:
    found = defaultdict(list)
    for power in dict.fromkeys(each for recipe in RECIPES for each in recipe.powers):
        for group, resource in power.types:
            found[resource].append((power, group))
    return dict(found)


_BY_RESOURCE = _by_resource()


def uses_of(policy: Policy, is_cluster_wide: bool) -> dict[Power, list[Use]]:
    best: dict[Power, dict[str, Use]] = defaultdict(dict)
    for rule in policy.rules:
        for power, use in (each for each in _uses(rule) if is_cluster_wide or not each[0].is_cluster_wide):
            known = best[power].get(use.name)
            if known is None or (use.answer.is_yes and not known.answer.is_yes):
                best[power][use.name] = use
    if names := [each for power in (AS_USER, AS_ACCOUNT) for each in best.get(power, {}).values()]:
        best[AS_ANYBODY][""] = min(names, key=lambda each: each.answer.is_unknown)._replace(name="")
    return {power: list(uses.values()) for power, uses in best.items()}


def _uses(rule: Rule) -> Iterator[tuple[Power, Use]]:
    is_wide = rule.resources.open or any("*" in each for each in rule.resources.literal)
    for resource in _BY_RESOURCE if is_wide else sorted(rule.resources.literal & _BY_RESOURCE.keys()):
        for power, group in _BY_RESOURCE[resource]:
            for verb in power.verbs.split():
                if not (covered := rule.covers(verb, group, resource)).is_no:
                    uses = _named(rule, power, covered, f"{verb} {resource}")
                    yield from ((power, each) for each in uses if not each.answer.is_no)


def _named(rule: Rule, power: Power, covered: Answer, text: str) -> Iterator[Use]:
    if power.only:
        is_named = rule.is_for_any_name | rule.names.has(*power.only)
        yield Use("", covered & is_named, f"{text} {power.only[0]}")
        return
    yield Use("", covered & rule.is_for_any_name, text)
    if power.is_by_name:
        names = sorted({*rule.names.literal, *(each.spelled for each in rule.names.open)})
        yield from (Use(each, covered, text) for each in names if each)
