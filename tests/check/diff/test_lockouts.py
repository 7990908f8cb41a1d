import re

import pytest

from ci_files import AKS, AWS, AZURE, EKS, GKE, GOOGLE, ROLE, TF, WORKFLOW, Files
from diffing import diff

RULE = "deployer-locked-out"
PROVIDER = """\
provider "kubernetes" {
  host                   = aws_eks_cluster.prod.endpoint
  cluster_ca_certificate = base64decode(aws_eks_cluster.prod.certificate_authority[0].data)
  exec {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "aws"
    args        = ["eks", "get-token", "--cluster-name", "prod", "--role-arn", "%s"]
  }
}
resource "kubernetes_namespace_v1" "shop" {
  metadata { name = "shop" }
}
"""
SILENT = EKS.swap("      - run: aws eks update-kubeconfig --name prod\n", "")
"""Its job does not say which cluster it uses."""
AS_ROLE = EKS.without(WORKFLOW).add("infra/provider.tf", PROVIDER % ROLE)
AS_RUNNER = SILENT.add("infra/provider.tf", PROVIDER.replace(', "--role-arn", "%s"', ""))
AS_RUNNER = AS_RUNNER.swap(
    'mode = "API" }', 'mode = "API"\nbootstrap_cluster_creator_admin_permissions = false\n}'
)
AS_RUNNER = AS_RUNNER.swap("access_config { ", "access_config {\n")
FROM_SECRET = AWS.swap(ROLE, "${{ secrets.ROLE }}")


def without(files, *types):
    """Without the Terraform resources whose types start so."""
    starts = "|".join(types)
    block = re.compile(rf'^resource "(?:{starts})\w*" "\w+" {{\n.*?^}}\n', re.M | re.S)
    found = Files({name: block.sub("", text) for name, text in files.items()})
    assert found != files
    return found


def elsewhere(files):
    """The cluster is declared in another repository."""
    kept = without(files, "aws_eks_cluster")["infra/eks.tf"].replace("aws_eks_cluster.prod.name", '"prod"')
    return Files(files | {"infra/eks.tf": kept.replace("aws_eks_cluster.prod.arn", '"*"')})


BY_ARN = Files(
    AS_ROLE | {"infra/eks.tf": AS_ROLE["infra/eks.tf"].replace("aws_iam_role.deploy.arn", f'"{ROLE}"')}
)
HIDDEN = 'variable "unset" {}\n'
CASES = {
    "trust narrowed": ("error", AWS, AWS.swap("heads/main", "heads/release")),
    "role removed": ("error", AWS, without(AWS, "aws_iam_role")),
    "role renamed": ("error", AWS, AWS.swap('= "deploy"', '= "release"')),
    "Azure credential removed": ("error", AZURE, without(AZURE, "azurerm_federated")),
    "Azure identity removed": ("error", AZURE, without(AZURE, "azurerm_", "github_")),
    "Google provider removed": (
        "error",
        GOOGLE,
        without(GOOGLE, "google_iam_workload_identity_pool_provider"),
    ),
    "Google member removed": ("error", GOOGLE, without(GOOGLE, "google_service_account_iam")),
    "entry removed": ("error", EKS, without(EKS, "aws_eks_access")),
    "policy removed": ("error", EKS, without(EKS, "aws_eks_access_policy")),
    "entry removed, cluster elsewhere": ("error", elsewhere(EKS), without(elsewhere(EKS), "aws_eks_access")),
    "AKS roles removed": ("error", AKS, without(AKS, "azurerm_role_assignment")),
    "GKE role removed": ("error", GKE, without(GKE, "google_project_iam_member")),
    "provider's entry removed": ("error", AS_ROLE, without(AS_ROLE, "aws_eks_access")),
    "provider's role removed": ("error", BY_ARN, without(BY_ARN, "aws_iam_role")),
    "runner's entry removed": ("error", AS_RUNNER, without(AS_RUNNER, "aws_eks_access")),
    "entry that it may not use": ("warning", SILENT, without(SILENT, "aws_eks_access")),
    "trust that it may not use": ("warning", FROM_SECRET, FROM_SECRET.swap("heads/main", "heads/release")),
    "role that it may not use": ("warning", FROM_SECRET, without(FROM_SECRET, "aws_iam_role")),
    "job removed with its role": (None, AWS, without(AWS, "aws_iam_role").without(WORKFLOW)),
    "job names a role elsewhere": (None, AWS, AWS.swap("role/deploy", "role/other")),
    "role's name is hidden": (None, AWS, AWS.swap('= "deploy"', "= var.unset").add(TF, HIDDEN)),
    "trust is hidden": (
        None,
        AWS,
        AWS.swap('"repo:acme/shop:ref:refs/heads/main"', "var.unset").add(TF, HIDDEN),
    ),
    "entry is hidden": (
        None,
        EKS,
        Files(
            EKS
            | {"infra/eks.tf": EKS["infra/eks.tf"].replace("aws_iam_role.deploy.arn", "var.unset") + HIDDEN}
        ),
    ),
    "root is unread": (None, AWS, AWS.add(TF, 'resource "')),
    "role is handed over": (
        None,
        AWS,
        without(AWS, "aws_iam_role").add(
            TF, "removed {\nfrom = aws_iam_role.deploy\nlifecycle { destroy = false }\n}\n"
        ),
    ),
    "another trigger is refused": (None, AWS, AWS.on("{push: {branches: [main]}, pull_request: {}}")),
    "it may only read": ("warning", EKS, EKS.swap("ClusterAdminPolicy", "ViewPolicy")),
    "the runner may only read": ("warning", AS_RUNNER, AS_RUNNER.swap("ClusterAdminPolicy", "ViewPolicy")),
    "one namespace is left": (
        None,
        EKS,
        EKS.swap('type = "cluster"', '\ntype = "namespace"\nnamespaces = ["shop"]\n'),
    ),
    "fewer rights": (None, EKS, EKS.swap("ClusterAdminPolicy", "EditPolicy")),
}


@pytest.mark.parametrize("name", CASES)
def test_lockout(name):
    severity, old, new = CASES[name]
    found = diff(old, new)
    assert {each["severity"] for each in found.findings if each["rule"] == RULE} == {severity} - {None}
    assert found.status == (severity == "error")


def test_it_names_what_was_removed_and_can_be_waived():
    _, old, new = CASES["role removed"]
    [finding] = diff(old, new).findings
    assert (finding["resources"], "aws_iam_role.deploy" in finding["actual"]) == ([WORKFLOW], True)
    waiver = f'[[waivers]]\nrule = "{RULE}"\nresource = "{WORKFLOW}"\nreason = "moved"\n'
    assert diff(old, new | {"kubeauth.toml": waiver}).findings == []
