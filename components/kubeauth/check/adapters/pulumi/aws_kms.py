"""AWS KMS keys, with their aliases, policies and grants, and the clusters that use them."""

from collections.abc import Iterator

from kubeauth.check.adapters.pulumi.aws_iam import home_of
from kubeauth.check.adapters.pulumi.clusters import EKS
from kubeauth.check.adapters.registry import adapts
from kubeauth.check.inputs.declarations import Declaration
from kubeauth.check.model import Thing
from kubeauth.check.model.aws_kms import KmsAlias, KmsGrant, KmsKey, KmsKeyPolicy
from kubeauth.check.model.keys import EksEncryption
from kubeauth.check.values import ELSEWHERE


@adapts("aws:kms/key:Key")
def key(declared: Declaration) -> Iterator[Thing]:
    yield KmsKey(
        declared,
        home_of(declared),
        declared.computed("arn"),
        [declared.computed("keyId"), declared.computed("id")],
        declared["policy"],
        declared["isEnabled"].or_else(True),
        declared["customerMasterKeySpec"].or_else("SYMMETRIC_DEFAULT"),
        declared["keyUsage"].or_else("ENCRYPT_DECRYPT"),
    )


@adapts("aws:kms/alias:Alias")
def alias(declared: Declaration) -> Iterator[Thing]:
    yield KmsAlias(declared, [declared["name"], declared.computed("arn")], declared["targetKeyId"])


@adapts("aws:kms/keyPolicy:KeyPolicy")
def key_policy(declared: Declaration) -> Iterator[Thing]:
    yield KmsKeyPolicy(declared, declared["keyId"], declared["policy"])


@adapts("aws:kms/grant:Grant")
def grant(declared: Declaration) -> Iterator[Thing]:
    grantee, key = declared["granteePrincipal"].or_else(ELSEWHERE), declared["keyId"]
    yield KmsGrant(declared, home_of(declared), grantee, key, declared["operations"], declared["constraints"])


@adapts(EKS)
def cluster(declared: Declaration) -> Iterator[Thing]:
    if not declared.external:
        yield EksEncryption(declared, home_of(declared), declared["encryptionConfig"]["provider"]["keyArn"])
