"""A role that may use a bucket also needs the key that the bucket encrypts with."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kubeauth.check.answers import YES, Answer, all_of, unknown
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.kms import Kms
from kubeauth.check.graph.aws.logins import AwsLogin
from kubeauth.check.graph.logins import AccountLogin
from kubeauth.check.graph.operators.addons import has_secret, locations
from kubeauth.check.graph.operators.controllers import installed
from kubeauth.check.model.kubernetes import ServiceAccount
from kubeauth.check.model.storage import BucketKey
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.proofs import LoginKind, step
from kubeauth.check.values import Known
from kubeauth.facts.addons.programs import VELERO
from kubeauth.facts.aws import arns

KEY = rule(
    "bucket-key-denied",
    "error",
    "The role may use the bucket, but not the KMS key that the bucket encrypts with",
    symptom="AccessDenied: ... is not authorized to perform: kms:GenerateDataKey (or kms:Decrypt)",
    fix="In the role's policy, allow kms:Decrypt to read and kms:GenerateDataKey to write. Allow them in "
    "the key's policy too, unless that leaves the decision to IAM.",
)
_BUCKET = re.compile(r"arn:[^:]*:s3:::([^/]+).*")
_KEY_ACTIONS = {"s3:PutObject": "kms:GenerateDataKey", "s3:GetObject": "kms:Decrypt"}


@dataclass(eq=False)
class BucketLogin(AccountLogin):
    """An account whose role names an encrypted bucket, or that keeps Velero's backups in one."""

    identity: AwsLogin
    encryption: BucketKey
    is_for_backups: bool
    is_linked: bool = True
    """False if the key may be another bucket's."""

    @classmethod
    def find(cls, graph: Graph) -> Iterator["BucketLogin"]:
        keys = {each.bucket.spelled: each for each in graph.all(BucketKey) if each.bucket.is_definite}
        unnamed = next((each for each in graph.all(BucketKey) if each.bucket.is_open), None)
        backups = _backups(graph)
        for login in AwsLogin.every(graph) if keys or backups else ():
            if not login.final_link:
                continue
            own = {each.bucket.spelled: each for each in backups.get(login.account, ())}
            for name in dict.fromkeys([*own, *_buckets_named(login)]):
                rival = (
                    next(iter(keys.values()), unnamed)
                    if name in own and own[name].bucket.is_open
                    else unnamed
                )
                # A key that Velero asks for wins over the bucket's default.
                if found := (own[name] if name in own and own[name].key.spelled else keys.get(name)):
                    yield cls(graph, login.account, login, found, name in own)
                elif name in own and rival:
                    yield cls(graph, login.account, login, rival, True, is_linked=False)

    @property
    def is_guess(self) -> bool:
        return self.identity.is_guess


def _backups(graph: Graph) -> dict[ServiceAccount, list[BucketKey]]:
    return {
        velero.account: [
            BucketKey(velero.resource, each.bucket, each.config["kmsKeyId"])
            for each in locations(velero)
            if each.is_on("aws") and each.bucket.is_definite and each.credential.is_set().is_no
        ]
        for velero in graph.part(installed, VELERO)
        if has_secret(velero).is_no
    }


def _buckets_named(login: AwsLogin) -> Iterator[str]:
    for _, document, *_ in login.session.permissions.policies:
        for statement in Known(document)["Statement"].each():
            matches = (_BUCKET.fullmatch(each.spelled) for each in statement["Resource"].each())
            yield from (each[1] for each in matches if each)


@step("bucket's key", at=lambda login: login.encryption)
def role_may_use_the_key(login: BucketLogin) -> Answer:
    if not login.is_linked:
        return unknown(f"which bucket {login.encryption.resource.name} is for is not known")
    return all_of(_key_answers(login))


def _key_answers(login: BucketLogin) -> Iterator[Answer]:
    session, kms, encryption = login.identity.session, login.graph.part(Kms), login.encryption
    if encryption.key.spelled.rpartition(":")[2].startswith("alias/aws/"):
        return
    objects = (
        f"arn:{arns.partition_of(session.permissions.role.spelled_arn)}:s3:::{encryption.bucket.spelled}/"
    )
    key = kms.key(encryption.key)
    for use, action in _KEY_ACTIONS.items():
        if session.may(use, objects + ANY_TEXT).is_no:
            continue
        via = {"kms:ViaService": f"s3.{key.item.home.region.spelled if key else ANY_TEXT}.amazonaws.com"}
        answer = kms.may_decrypt(session, encryption.key, via, action)
        # Only Velero is known to use the bucket. For another, what is not known is no doubt about its login.
        if answer.is_unknown and not login.is_for_backups:
            answer = YES
        also = [encryption.resource, *([key.item.resource] if key else [])]
        expected = f"{action} on the key of the bucket {encryption.bucket.shown}"
        yield session.permissions.blame(answer, KEY, expected, also).certain_if(login.is_for_backups)
        if answer.is_no:
            return


BUCKET = LoginKind("encrypted bucket", BucketLogin, [role_may_use_the_key], rank=2)
