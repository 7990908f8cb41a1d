"""GKE workload identity for a service account that has grants of its own."""

from collections import defaultdict
from collections.abc import Iterator

from kubeauth.check.answers import NOT_NEEDED, Answer, all_of, unknown
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.gcp.logins import DirectLogin, ExpectedGkeLogin, to_anyone
from kubeauth.check.model import gcp
from kubeauth.check.model.gcp import Bucket, Grant, Target
from kubeauth.check.proofs import LoginKind, step
from kubeauth.check.rules.workloads.accounts import account_is_declared, workloads_use_account
from kubeauth.check.rules.workloads.gcp.cluster import (
    cluster_has_its_pool,
    no_key_file_comes_first,
    pods_reach_the_metadata_server,
)
from kubeauth.check.rules.workloads.gcp.grants import grants_stay
from kubeauth.check.rules.workloads.gcp.members import KIND, MEMBER, is_well_formed, wrong_pool
from kubeauth.check.values import Hidden

NOT_UNIFORM = rule(
    "gke-bucket-not-uniform",
    "warning",
    "A bucket without uniform access refuses a role granted directly to a service account",
    symptom="412 from Cloud Storage, although the role is granted.",
    fix="Set the bucket's uniform_bucket_level_access, or impersonate a Google account.",
)
_UNNAMED, _ANY = object(), object()


@step("annotation")
def account_acts_as_itself(login: DirectLogin) -> Answer:
    return login.email.doubt if isinstance(login.email, Hidden) else NOT_NEEDED


@step("direct grant", at=lambda login: login.grants[0])
def grants_name_the_account(login: DirectLogin) -> Answer:
    return login.given_its_pool(all_of(_name_the_account(login)))


def _name_the_account(login: DirectLogin) -> Iterator[Answer]:
    members = login.own_members
    for grant in login.grants:
        is_named = is_well_formed(login, grant)
        if grant.member not in members and not is_named.is_no:
            is_named = grant.member.is_one_of(members).otherwise(
                MEMBER, at=grant.member, expected=members[1].shown, cause=wrong_pool(login, grant)
            )
        yield is_named.certain_if(login.is_only_one)
        if isinstance(grant.role, Hidden):  # it may be one that needs the annotation
            yield grant.role.doubt
    yield login.has_one_number
    for grant in login.graph.part(to_anyone)[:1]:
        yield unknown(f"whether {grant.resource.name} is meant for it is not known: its member is hidden")


@step("bucket")
def buckets_take_principals(login: DirectLogin | ExpectedGkeLogin) -> Answer:
    grants = [each for each in login.grants if each.target.kind == gcp.BUCKET]
    return all_of(one for each in grants for one in _is_uniform(login, each)) if grants else NOT_NEEDED


def _is_uniform(login: DirectLogin | ExpectedGkeLogin, grant: Grant) -> Iterator[Answer]:
    doubtful, name = login.graph.part(_not_known_to_be_uniform), grant.target.name
    origins: list[object] = [*grant.target.origins]
    keys = [name.spelled, _UNNAMED] if name.is_definite else origins or [_ANY]
    for bucket in (each for key in keys for each in doubtful.get(key, ())[:1]):
        is_it = login.iam.same_target(grant.target, Target(gcp.BUCKET, bucket.name, resource=bucket.resource))
        yield (~is_it | bucket.uniform_access.is_on()).otherwise(
            NOT_UNIFORM,
            at=bucket.uniform_access,
            expected="true",
            actual="false or nothing",
            also=[grant.resource],
            cause=bucket,
        )


def _not_known_to_be_uniform(graph: Graph) -> dict[object, list[Bucket]]:
    found: dict[object, list[Bucket]] = defaultdict(list)
    for each in graph.all(Bucket):
        if not each.uniform_access.is_on().is_yes:
            for key in (each.name.spelled if each.name.is_definite else _UNNAMED, each.resource, _ANY):
                found[key].append(each)
    return found


DIRECT = LoginKind(
    KIND,
    DirectLogin,
    steps=(
        account_is_declared,
        account_acts_as_itself,
        cluster_has_its_pool,
        pods_reach_the_metadata_server,
        grants_name_the_account,
        buckets_take_principals,
        grants_stay,
        workloads_use_account,
        no_key_file_comes_first,
    ),
)
