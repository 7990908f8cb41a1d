"""The modules that have a stand-in."""

from kubeauth.check.inputs.terraform.registry import google_and_azure

_words = str.split
_EKS, _IAM = "terraform-aws-modules/eks/aws", "terraform-aws-modules/iam/aws//modules/iam"


def _one(folder: str, *majors: int) -> dict[int | str, str]:
    return dict.fromkeys(majors, folder)


# By registry address in lower case, then by major version, oldest first: a folder under stand_ins.
# A text is the release, inside a major version, from which on another folder holds.
MODULES: dict[str, dict[int | str, str]] = {
    _EKS: {major: f"aws/eks/{major}" for major in (18, 19, 20, 21)},
    f"{_EKS}//modules/aws-auth": _one("aws/eks/aws-auth", 20),
    f"{_EKS}//modules/eks-managed-node-group": _one("aws/eks/node-group", 18, 19, 20, 21),
    f"{_EKS}//modules/fargate-profile": _one("aws/eks/fargate", 18, 19, 20, 21),
    f"{_EKS}//modules/self-managed-node-group": {
        **_one("aws/eks/self-managed/19", 18, 19),
        **_one("aws/eks/self-managed/20", 20, 21),
    },
    f"{_EKS}//modules/karpenter": {
        **_one("aws/eks/karpenter/19", 18, 19),
        20: "aws/eks/karpenter/20",
        21: "aws/eks/karpenter/21",
    },
    f"{_IAM}-assumable-role": {
        **_one("aws/iam/assumable-role/4", 4, 5),
        "5.23": "aws/iam/assumable-role/5.23",
        "5.30": "aws/iam/assumable-role/5.30",
    },
    f"{_IAM}-assumable-role-with-oidc": _one("aws/iam/role-with-oidc", 4, 5),
    f"{_IAM}-eks-role": _one("aws/iam/eks-role", 4, 5),
    f"{_IAM}-github-oidc-provider": _one("aws/iam/oidc-provider", 5),
    f"{_IAM}-github-oidc-role": _one("aws/iam/github-role", 5),
    f"{_IAM}-oidc-provider": _one("aws/iam/oidc-provider", 6),
    f"{_IAM}-policy": _one("aws/iam/policy", 4, 5, 6),
    f"{_IAM}-role": _one("aws/iam/role", 6),
    f"{_IAM}-role-for-service-accounts": _one("aws/iam/service-accounts/6", 6),
    f"{_IAM}-role-for-service-accounts-eks": {
        **_one("aws/iam/service-accounts/4", 4, 5),
        "5.14.4": "aws/iam/service-accounts/5.14.4",
    },
    "terraform-aws-modules/eks-pod-identity/aws": {1: "aws/pod-identity/1", 2: "aws/pod-identity/2"},
    "terraform-aws-modules/kms/aws": {**_one("aws/kms/1", 1, 2, 3), 4: "aws/kms/4"},
    "terraform-aws-modules/s3-bucket/aws": _one("aws/s3-bucket", 3, 4, 5),
    "terraform-aws-modules/sqs/aws": _one("aws/sqs", 4, 5),
    "aws-ia/eks-blueprints-addon/aws": _one("aws/blueprints/addon", 1),
    "aws-ia/eks-blueprints-addons/aws": _one("aws/blueprints/addons", 1),
}

# Arguments that only versions before those have.
EARLIER_ARGUMENTS = {
    _EKS: {"manage_aws_auth", "map_roles", "map_users", "node_groups", "subnets", "worker_groups"},
}

# Whatever their version or submodule, these declare nothing that a login depends on.
WITHOUT_LOGINS = {
    *(
        f"terraform-aws-modules/{name}/aws"
        for name in _words(
            "acm alb apigateway-v2 autoscaling cloudfront cloudwatch customer-gateway dynamodb-table "
            "ec2-instance ecr efs elasticache elb key-pair memory-db msk-kafka-cluster network-firewall "
            "notify-slack rds rds-aurora rds-proxy redshift s3-bucket security-group sns sqs transit-gateway "
            "vpc vpn-gateway"
        )
    ),
    *(
        f"cloudposse/{name}"
        for name in _words(
            "acm-request-certificate/aws dynamic-subnets/aws label/null security-group/aws "
            "tfstate-backend/aws vpc/aws"
        )
    ),
    "aws-ia/vpc/aws",
    "hashicorp/subnets/cidr",
}

MODULES |= google_and_azure.MODULES
WITHOUT_LOGINS |= google_and_azure.WITHOUT_LOGINS
