"""People, providers and nodes at the door of a cluster."""

import json

import pytest

from check.terraform.cloud_roots import checked
from exports import NOW
from kubeauth.check import engine
from kubeauth.check.graph.cluster_access.access import Request, declared_clusters, place_of
from kubeauth.check.graph.cluster_access.principals import access_of
from kubeauth.check.inputs import read_all
from kubeauth.check.values import ABSENT, Known
from support import REPOSITORY

REPOS = REPOSITORY / "tests/cases/repos"
EKS = (REPOS / "access-entry-on-config-map/cluster.tf").read_text()
OLD_EKS, NEW_EKS = (EKS.replace("API_AND_CONFIG_MAP", each) for each in ("CONFIG_MAP", "API"))
AKS = (REPOS / "access-aks-group-name/infra/main.tf").read_text()
AZURE_RBAC = AKS.replace("azure_rbac_enabled     = false", "azure_rbac_enabled = true")
IAM, GUID = "arn:aws:iam::111122223333:", "c1d7a3e4-2f6b-4b8a-8f53-7e9a1b2c4d60"
ARN, CI = "aws_iam_role.ci.arn", "azurerm_user_assigned_identity.ci"
NODE = {"username": "system:node:{{EC2PrivateDNSName}}", "groups": ["system:bootstrappers", "system:nodes"]}


def block(type, name, *lines, kind="resource"):
    return f'{kind} "{type}" "{name}" {{\n' + "\n".join(lines) + "\n}\n"


def role(path="/"):
    trust = {"Statement": [{"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}}]}
    lines = 'name = "ci"', f'path = "{path}"', f"assume_role_policy = jsonencode({json.dumps(trust)})"
    return block("aws_iam_role", "ci", *lines)


def entry(*lines, arn=ARN, name="ci"):
    return block("aws_eks_access_entry", name, 'cluster_name = "prod"', f"principal_arn = {arn}", *lines)


def policy(name="ClusterAdmin", namespaces=None, arn=ARN, service="eks::aws:cluster-access-policy"):
    scope = (
        'type = "cluster"'
        if namespaces is None
        else f'type = "namespace"\nnamespaces = {json.dumps(namespaces)}'
    )
    named = 'cluster_name = "prod"', f"principal_arn = {arn}", f"access_scope {{\n{scope}\n}}"
    given = f'policy_arn = "arn:aws:{service}/AmazonEKS{name}Policy"'
    return block("aws_eks_access_policy_association", name, *named, given)


def manifest(kind, name, namespace=None, api="v1", **body):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    whole = {"apiVersion": api, "kind": kind, "metadata": metadata, **body}
    return block("kubernetes_manifest", f"{kind}-{name}", f"manifest = {json.dumps(whole)}")


def aws_auth(*rows, key="mapRoles"):
    text = rows[0] if isinstance(rows[0], str) else json.dumps(rows)
    return manifest("ConfigMap", "aws-auth", "kube-system", data={key: text})


def row(name="role/ci", **changes):
    return {"rolearn": IAM + name, "username": "ci", "groups": ["system:masters"]} | changes


def binding(kind, name, to="edit"):
    body = {"roleRef": {"kind": "ClusterRole", "name": to}, "subjects": [{"kind": kind, "name": name}]}
    return manifest("RoleBinding", "team", "shop", "rbac.authorization.k8s.io/v1", **body)


def provider(host, command, *arguments):
    plugin = f'api_version = "client.authentication.k8s.io/v1beta1"\ncommand = "{command}"'
    given = f"exec {{\n{plugin}\nargs = {json.dumps(arguments)}\n}}"
    return f'provider "kubernetes" {{\nhost = {host}\ninsecure = true\n{given}\n}}\n'


def assigned(name, below="", to=f"{CI}.principal_id"):
    lines = f'scope = "${{azurerm_kubernetes_cluster.main.id}}{below}"', f"principal_id = {to}"
    given = f'role_definition_name = "Azure Kubernetes Service {name}"'
    return block("azurerm_role_assignment", name.replace(" ", ""), *lines, given)


def granted(name):
    lines = 'project = "p"', f'role = "roles/container.{name}"', f'member = "serviceAccount:{ACCOUNT}"'
    return block("google_project_iam_member", name, *lines)


GET_TOKEN = "aws_eks_cluster.main.endpoint", "aws", "eks", "get-token", "--cluster-name", "prod"
AS_RUNNER, AS_ROLE = provider(*GET_TOKEN), provider(*GET_TOKEN, "--role-arn", f"${{{ARN}}}")
MAPPED, SHUT = EKS + role() + entry(), EKS.replace("= true", "= false") + role()
CONFIG, NAMESPACE = manifest("ConfigMap", "a", "shop"), manifest("Namespace", "shop")
CUSTOM = manifest("Certificate", "a", "shop", "cert-manager.io/v1")
CLUSTER_ROLE = manifest("ClusterRole", "a", api="rbac.authorization.k8s.io/v1")
KARPENTER = role() + manifest("EC2NodeClass", "a", api="karpenter.k8s.aws/v1", spec={"role": "ci"})
MANAGED = role() + block("aws_eks_node_group", "a", 'cluster_name = "prod"', f"node_role_arn = {ARN}")
WORKER = role() + block(
    "aws_iam_role_policy_attachment",
    "a",
    'role = "ci"',
    'policy_arn = "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"',
)
LAUNCHED = block("aws_iam_instance_profile", "a", 'name = "a"', 'role = "ci"') + block(
    "aws_launch_template", "a", 'iam_instance_profile { name = "a" }'
)
IDENTITY = block("azurerm_user_assigned_identity", "ci", 'name = "ci"', 'resource_group_name = "platform"')
TEAM, TEAM_ID = block("azuread_group", "team", 'display_name = "team"'), "${azuread_group.team.object_id}"
FETCH = IDENTITY + assigned("Cluster User Role")
KUBELOGIN = provider(
    "azurerm_kubernetes_cluster.main.kube_config[0].host",
    "kubelogin",
    *("get-token", "--login", "azurecli", "--server-id", "6dae42f8-4368-4678-94ff-3960e28e3630"),
)
BY_CERTIFICATE = """provider "kubernetes" {
host               = azurerm_kubernetes_cluster.main.kube_config[0].host
client_certificate = base64decode(azurerm_kubernetes_cluster.main.kube_config[0].client_certificate)
insecure           = true
}
"""
NO_GROUP = AZURE_RBAC.replace("admin_group_object_ids", "# ").replace("disabled = true", "disabled = false")
ACCOUNT, OTHER = "${google_service_account.ci.email}", "a@b.iam.gserviceaccount.com"
GKE = block(
    "google_container_cluster", "main", 'name = "a"', 'project = "p"', 'location = "us-east1"'
) + block("google_service_account", "ci", 'account_id = "ci"', 'project = "p"')
AS_ACCOUNT = provider(
    '"https://${google_container_cluster.main.endpoint}"',
    "gke-gcloud-auth-plugin",
    f"--impersonate_service_account={ACCOUNT}",
)
CASES = {
    "works": {
        "an entry with a policy": MAPPED + policy("View", ["shop"]),
        "an entry with a bound group": EKS
        + role()
        + entry('kubernetes_groups = ["a"]')
        + binding("Group", "a"),
        "a row with its path, and one without": EKS + aws_auth(row("role/a/ci"), row()),
        "a user with a path": EKS
        + aws_auth({"userARN": IAM + "user/a/b", "groups": ["system:masters"]}, key="mapUsers"),
        "a row that an entry replaces": NEW_EKS + role() + entry() + policy() + aws_auth(row()),
        "a provider in its namespaces": MAPPED + policy("Edit", ["sh*"]) + AS_ROLE + CONFIG,
        "a node's entry": NEW_EKS + KARPENTER + entry('type = "EC2_LINUX"'),
        "a node's row": OLD_EKS + MANAGED + aws_auth(row(**NODE)),
        "a bastion": EKS + WORKER + entry() + policy(),
        "a role in a namespace": AZURE_RBAC + FETCH + assigned("RBAC Writer", "/namespaces/shop"),
        "a bound identity": AKS + FETCH + binding("User", f"${{{CI}.principal_id}}"),
        "a member of a bound group": AKS
        + FETCH
        + TEAM.replace("\n}", f"\nmembers = [{CI}.principal_id]\n}}")
        + assigned("Cluster User Role", to=f'"{TEAM_ID}"').replace('"ClusterUserRole"', '"team"')
        + binding("Group", TEAM_ID),
        "the creator with a role": NO_GROUP
        + assigned("RBAC Cluster Admin", to="data.azurerm_client_config.current.object_id")
        + KUBELOGIN
        + NAMESPACE,
        "Endpoints of a writer": NO_GROUP
        + assigned("RBAC Writer", to="data.azurerm_client_config.current.object_id")
        + assigned("Cluster User Role", to="data.azurerm_client_config.current.object_id")
        + KUBELOGIN
        + manifest("Endpoints", "a", "shop"),
        "a GKE developer": GKE + granted("developer") + AS_ACCOUNT + NAMESPACE + CUSTOM,
    },
    "-": {"a managed node group": NEW_EKS + MANAGED, "an empty list": EKS + aws_auth("# none\n")},
    "unknown": {
        "a template": EKS + aws_auth("- rolearn: {{ role }}\n"),
        "an ARN that may have a path": EKS + 'variable "a" {}\n' + aws_auth(row(rolearn="${var.a}")),
        "a policy that is not known": MAPPED + policy("New") + AS_ROLE + NAMESPACE,
        "a chart": MAPPED
        + policy("Edit")
        + AS_ROLE.replace('"kubernetes" {', '"helm" {\nkubernetes {')
        + "}\n"
        + block("helm_release", "a", 'name = "a"', 'chart = "a"', 'repository = "https://example.com"'),
        "a group that may fetch a kubeconfig": AKS + binding("Group", GUID),
    },
    "fails error:eks-principal-arn": {
        "an entry without the path": EKS + role("/a/") + entry(arn=f'"{IAM}role/ci"'),
        "an SSO role without its path": EKS + entry(arn=f'"{IAM}role/AWSReservedSSO_a_1"'),
        "an instance profile": EKS + aws_auth(row("instance-profile/a", **NODE)),
        "a group": EKS + aws_auth(row("group/a")),
    },
    "fails error:eks-authentication-mode": {"a row in the mode API": NEW_EKS + role() + aws_auth(row())},
    "fails error:eks-access-entry-refused": {
        "a group of the system": EKS + role() + entry('kubernetes_groups = ["system:masters"]'),
        "a reserved user": EKS + role() + entry('user_name = "eks:a"') + policy(),
        "a session without a colon": EKS + role() + entry('user_name = "a-{{SessionName}}"') + policy(),
        "a service-linked role": EKS + entry(arn=f'"{IAM}role/aws-service-role/a/b"'),
        "a node with groups": EKS + role() + entry('type = "EC2_LINUX"', 'kubernetes_groups = ["a"]'),
    },
    "unknown error:eks-access-entry-refused": {"an IAM policy": MAPPED + policy(service="iam::aws:policy")},
    "works error:eks-access-entry-refused": {
        "a scope without namespaces": MAPPED + policy("Edit", []),
        "a node with a policy": EKS + role() + entry('type = "EC2_LINUX"') + policy(),
    },
    "- warning:eks-access-entry-refused": {"a policy without an entry": EKS + role() + policy()},
    "unknown warning:eks-access-entry-refused": {"two entries": MAPPED + entry(name="b") + policy()},
    "- error:aws-auth-malformed": {
        "no YAML": EKS + aws_auth("- rolearn: a\n  username: {{SessionName}}\n"),
        "a map": EKS + aws_auth("rolearn: a\n"),
        "another key": EKS + aws_auth(row(), key="mapUsers"),
    },
    "fails error:aws-auth-malformed": {"groups as a text": EKS + aws_auth(row(groups="system:masters"))},
    "- warning:aws-auth-malformed": {
        "another namespace of aws-auth": EKS + aws_auth(row()).replace("kube-system", "default"),
        "a slip in the list's name": EKS + aws_auth(row(), key="maproles"),
    },
    "unknown warning:cluster-access-forbidden": {
        "a creator that is a developer": f'provider "google" {{ impersonate_service_account = "{OTHER}" }}\n'
        + (GKE + granted("developer") + AS_ACCOUNT + CLUSTER_ROLE).replace(ACCOUNT, OTHER),
    },
    "unknown warning:kubeconfig-invalid": {
        "a certificate that Entra ID leaves empty": NO_GROUP + BY_CERTIFICATE
    },
    "works warning:aws-auth-row-ignored": {"two rows": EKS + aws_auth(row(groups=["a"]), row())},
    "fails error:eks-node-not-mapped": {
        "Karpenter's role without an entry": NEW_EKS + KARPENTER,
        "a STANDARD entry": EKS + MANAGED + entry(),
        "launched instances": NEW_EKS + WORKER + LAUNCHED,
        "a row with another user": OLD_EKS + KARPENTER + aws_auth(row(**NODE | {"username": "node"})),
    },
    "unknown warning:eks-node-not-mapped": {
        "a role that may be unused": NEW_EKS + WORKER,
        "a list that drops the nodes": OLD_EKS + MANAGED + aws_auth(row("role/other")),
    },
    "fails error:cluster-access-missing": {"a new role without an entry": NEW_EKS + role() + AS_ROLE},
    "unknown warning:cluster-access-missing": {
        "a kubeconfig without the role": SHUT + entry() + policy() + AS_RUNNER
    },
    "fails error:cluster-access-no-rights": {
        "a bare entry": MAPPED,
        "a bare entry of a provider": MAPPED + AS_ROLE + CONFIG,
        "only a kubeconfig": NO_GROUP + FETCH,
        "a slip in the scope": NO_GROUP + FETCH + assigned("RBAC Writer", "/namespace/shop"),
    },
    "unknown warning:cluster-access-no-rights": {
        "a slip in the group": EKS + aws_auth(row(groups=["system:master"])),
        "a role without Azure RBAC": AKS + FETCH + assigned("RBAC Writer"),
        "a creator without a role": NO_GROUP + KUBELOGIN,
    },
    "fails error:cluster-access-forbidden": {
        "another namespace": MAPPED + policy("Edit", ["web"]) + AS_ROLE + CONFIG,
        "a Namespace": MAPPED + policy("Admin") + AS_ROLE + NAMESPACE,
        "a custom resource": MAPPED + policy("Edit") + AS_ROLE + CUSTOM,
        "a revision for a GKE developer": GKE
        + granted("developer")
        + AS_ACCOUNT
        + manifest("ControllerRevision", "a", "shop", "apps/v1"),
        "RBAC for a GKE developer": GKE + granted("developer") + AS_ACCOUNT + CLUSTER_ROLE,
    },
    "fails error:binding-subject-unmatched": {
        "a group as a user": AKS + TEAM + binding("User", TEAM_ID),
        "an identity as a group": AKS + IDENTITY + binding("Group", f"${{{CI}.principal_id}}"),
        "a client id": AKS + IDENTITY + binding("User", f"${{{CI}.client_id}}"),
        "IAM's prefix": GKE + binding("User", "user:a@example.com"),
        "a Google account as a group": GKE + binding("Group", ACCOUNT),
    },
    "unknown warning:binding-subject-unmatched": {
        "a person's object id": AKS
        + assigned("Cluster User Role", to=f'"{GUID}"\nprincipal_type = "User"')
        + binding("User", GUID),
        "GKE without groups": GKE + binding("Group", "a@example.com"),
    },
    "unknown warning:cluster-credentials-denied": {
        "a writer": AZURE_RBAC + IDENTITY + assigned("RBAC Writer"),
        "a bound Google account": GKE + binding("User", ACCOUNT),
    },
    "works warning:cluster-without-administrator": {"no cluster-admin": SHUT + entry() + policy("Admin")},
    "- warning:cluster-without-administrator": {"AKS": AKS.replace("admin_group_object_ids", "# ")},
}


def outcome_of(folder):
    found = checked(folder)
    verdicts = [each["verdict"] for each in found["logins"]]
    worst = next((each for each in ("fails", "unknown", "works") if each in verdicts), "-")
    return " ".join([worst, *("{severity}:{rule}".format_map(each) for each in found["findings"])])


@pytest.mark.parametrize(
    ("outcome", "text"),
    [
        pytest.param(outcome, text, id=name)
        for outcome, cases in CASES.items()
        for name, text in cases.items()
    ],
)
def test_a_way_into_a_cluster(tmp_path, outcome, text):
    (tmp_path / "main.tf").write_text(text)
    assert outcome_of(tmp_path) == outcome


ENTRY = {"principalARN": IAM + "role/ci"}
VIEW = {
    "policyARN": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy",
    "accessScope": {"type": "cluster"},
}


def by_eksctl(entry):
    body = {"managedNodeGroups": [], "accessConfig": {"accessEntries": [entry]}}
    return [{"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", **body}]


def by_ack(entry):
    cluster = {"name": "prod", "accessConfig": {"authenticationMode": "API"}}
    specs = {"Cluster": cluster, "AccessEntry": entry | {"clusterName": "prod"}}
    return [
        {"apiVersion": "eks.services.k8s.aws/v1alpha1", "kind": kind, "spec": specs[kind]} for kind in specs
    ]


@pytest.mark.parametrize("written", [by_eksctl, by_ack])
@pytest.mark.parametrize(
    ("policies", "outcome"), [([VIEW], "works"), ([], "fails error:cluster-access-no-rights")]
)
def test_an_operators_entry(tmp_path, written, policies, outcome):
    documents = (
        each | {"metadata": {"name": "prod"}} for each in written(ENTRY | {"accessPolicies": policies})
    )
    (tmp_path / "cluster.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
    assert outcome_of(tmp_path) == outcome


REQUESTS = [
    Request("list", "", "pods", Known("shop")),
    Request("get", "", "secrets", Known("shop")),
    Request("create", "apps", "deployments", Known("web")),
    Request("create", "rbac.authorization.k8s.io", "roles", Known("shop")),
    Request("create", "cert-manager.io", "certificates", Known("shop")),
    Request("create", "", "namespaces", ABSENT),
]
AS_USER = EKS + aws_auth(row(username="ci-{{AccountID}}", groups=[]))
BOUND = "User", "ci-111122223333"
AGGREGATED = manifest(
    "ClusterRole",
    "a",
    api="rbac.authorization.k8s.io/v1",
    rules=[dict.fromkeys(("apiGroups", "resources", "verbs"), ("*",))],
).replace('"name": "a"', '"name": "a", "labels": {"rbac.authorization.k8s.io/aggregate-to-edit": "true"}')


@pytest.mark.parametrize(
    ("text", "verdicts"),
    [
        (MAPPED + policy("View"), "ynnnnn"),
        (MAPPED + policy("Admin", ["shop"]), "yynynn"),
        (MAPPED + policy("ClusterAdmin", ["shop"]), "yynyyn"),
        (AS_USER + binding(*BOUND, "view") + AGGREGATED, "ynnnun"),
        (AS_USER + binding(*BOUND), "yynnun"),
        (AS_USER + binding(*BOUND, "admin") + AGGREGATED, "yynyyn"),
        (AZURE_RBAC + assigned("RBAC Reader", to=f'"{GUID}"'), "ynnnnn"),
        (AZURE_RBAC + assigned("RBAC Writer", "/namespaces/shop", f'"{GUID}"'), "yynnnn"),
        (AZURE_RBAC + assigned("RBAC Admin", to=f'"{GUID}"'), "yyyyyn"),
        (GKE + granted("viewer"), "ynnnnn"),
        (GKE + granted("developer"), "yyynyy"),
    ],
    ids=lambda each: each if len(each) < 9 else "",
)
def test_what_a_principal_may_do(tmp_path, text, verdicts):
    (tmp_path / "main.tf").write_text(text)
    graph = engine.follow(read_all([str(tmp_path)]), NOW).graph
    [cluster] = declared_clusters(graph)
    principal = {"aws": IAM + "role/ci", "azure": GUID, "gcp": "ci@p.iam.gserviceaccount.com"}[cluster.cloud]
    access = access_of(graph, cluster.cloud, Known(principal), place_of(cluster))
    assert "".join(access.may(each).verdict[0] for each in REQUESTS) == verdicts
