"""Known add-ons need known permissions."""

from collections.abc import Iterator
from typing import TypeGuard

from kubeauth.check.answers import NO, NOT_NEEDED, YES, Answer, all_of, unknown
from kubeauth.check.findings import rule
from kubeauth.check.graph.aws.iam import Iam
from kubeauth.check.graph.gcp.logins import GkeLogin
from kubeauth.check.graph.operators.addons import (
    AddonLogin,
    HiddenChartLogin,
    VeleroLogin,
    has_secret,
    locations,
)
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.proofs import LoginKind, step
from kubeauth.check.rules.operators.identities import with_own_policies
from kubeauth.check.values import Hidden, Value, part_of
from kubeauth.facts.addons import programs
from kubeauth.facts.aws import arns

PERMISSION = rule(
    "addon-permission",
    "error",
    "The add-on's IAM role lacks an action that the add-on calls",
    symptom="AccessDenied or UnauthorizedOperation in its log, often right after an upgrade.",
    fix="Add the missing actions, or use the policy that this version of the add-on publishes. For Pulumi, "
    "kubeauth.aws.addons has these policies ready-made.",
)
SECRET = rule(
    "velero-secret-shadows-identity",
    "error",
    "Velero looks for a key file that it does not have, and never tries its workload identity",
    symptom="GOOGLE_APPLICATION_CREDENTIALS environment variable: open /credentials/cloud: no such file",
    fix="Set credentials.useSecret to false in the chart's values.",
)
_MOST_SHOWN = 6


@step("add-on's permissions", at=lambda login: login.identity.final_role)
def role_allows_what_it_calls(login: AddonLogin) -> Answer:
    if not (login.permissions.policies or login.permissions.unread):
        at, also = part_of(login.permissions.role.resource, "policy"), [login.controller.resource]
        bare = NO.otherwise(
            PERMISSION, at=at, expected=f"one for {login.program.title}", actual="none", also=also
        )
        return bare.certain_if(False)  # install guides often attach it by hand
    if login.has_its_policy:
        return YES
    called = (each for each in login.needs.actions if not login.calls(each).is_no)
    granted = {each: login.is_granted(each) for each in called if not _is_left_to_a_bucket(login, each)}
    missing = [each for each, answer in granted.items() if answer.is_no and login.calls(each).is_yes]
    if not missing:
        return all_of(_on_named_resources(login)) & all_of(
            answer.or_doubt(f"whether it calls {each} is not known: {login.calls(each).reason}")
            for each, answer in granted.items()
        )
    missing.sort(key=lambda each: not login.is_vital(each))
    rest = f" and {len(missing) - _MOST_SHOWN} more" if missing[_MOST_SHOWN:] else ""
    expected = f"{', '.join(missing[:_MOST_SHOWN])}{rest}, for {login.program.title}"
    return _lacks(login, NO, expected).certain_if(login.is_vital(missing[0]))


def _lacks(login: AddonLogin, answer: Answer, expected: str) -> Answer:
    return login.permissions.blame(answer, PERMISSION, expected, [login.controller.resource])


def _is_left_to_a_bucket(login: AddonLogin, action: str) -> bool:
    """Velero's calls to S3 are judged on its buckets, where those are known."""
    return action.startswith("s3:") and bool(locations(login.controller))


def _on_named_resources(login: AddonLogin) -> Iterator[Answer]:
    session, graph = login.identity.session, login.graph
    for name in login.node_roles if login.program is programs.KARPENTER else ():
        node = graph.part(Iam).namesake(name.spelled)
        if node and node.name.equals(name).is_yes and session.may("iam:PassRole", node.spelled_arn).is_no:
            # The class may be that of another cluster's Karpenter.
            yield _lacks(login, NO, f"iam:PassRole on the nodes' {node.title}").certain_if(False)
    for location in locations(login.controller) if login.program is programs.VELERO else ():
        is_elsewhere = location.config["s3Url"].is_set() | location.credential.is_set()
        yield from (
            each.doubt
            for each in (location.provider.or_hidden(), location.bucket)
            if _is_hidden_for_good(each)
        )
        if not (location.is_on("aws") and is_elsewhere.is_no and location.bucket.spelled):
            continue
        bucket = (
            f"arn:{arns.partition_of(session.permissions.role.spelled_arn)}:s3:::{location.bucket.spelled}"
        )
        objects = "/".join(filter(None, [bucket, location.prefix.spelled.strip("/"), "backups", ANY_TEXT]))
        for action, arn in (("s3:ListBucket", bucket), ("s3:GetObject", objects), ("s3:PutObject", objects)):
            answer = session.may(action, arn)
            if answer.is_no:
                is_certain = "Put" not in action and "s3" not in graph.part(with_own_policies)
                yield _lacks(login, answer, f"{action} on {location.bucket.shown}").certain_if(is_certain)
                break
            yield answer if location.bucket.has_variable else login.is_granted(action)


def _is_hidden_for_good(value: Value[str]) -> TypeGuard[Hidden]:
    """The name of a bucket that is yet to be made is taken to be the one that the role is given."""
    return isinstance(value, Hidden) and not value.made_from


@step("add-on's permissions", at=lambda login: login.release)
def chart_is_known(login: HiddenChartLogin) -> Answer:
    return unknown(f"which chart {login.release.resource.name} installs is not known, nor what that needs")


@step("Velero's key file", at=lambda login: login.controller)
def velero_uses_its_identity(login: VeleroLogin) -> Answer:
    """AWS's SDK passes over a file that is not there. Google's does not."""
    controller = login.controller
    if not GkeLogin.of(login.graph, login.account):
        return NOT_NEEDED
    switch = controller.setting("", "credentials.useSecret")
    is_on = switch.or_else(True).is_on()
    if is_on.is_yes and not has_secret(controller).is_no:
        return unknown("it logs in with the key file in its Secret, which comes before its account")
    actual = switch.shown if switch.spelled else "true, the default"
    has_own = any(not each.credential.is_set().is_no for each in locations(controller))
    return (~is_on).otherwise(SECRET, at=switch, expected="false", actual=actual).certain_if(not has_own)


ADDON = LoginKind("add-on", AddonLogin, [role_allows_what_it_calls], rank=2)
HIDDEN_CHART = LoginKind("add-on", HiddenChartLogin, [chart_is_known], rank=5)
VELERO = LoginKind("add-on", VeleroLogin, [velero_uses_its_identity], rank=2)
