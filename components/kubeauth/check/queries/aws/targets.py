"""What policies are about: the declared buckets, queues, keys and roles, each with its own policy."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, takewhile
from typing import Any

from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.kms import Kms
from kubeauth.check.graph.links import Table
from kubeauth.check.model.aws import AwsThing, IamIdentity, IamRole, ManagedPolicy, policy_in
from kubeauth.check.model.aws_kms import KmsGrant
from kubeauth.check.model.storage import AwsResource, OwnPolicy
from kubeauth.check.placeholders import ANY_TEXT, reference_to
from kubeauth.check.queries.aws.naming import Accounts, chosen_name, placeholders_of, plain
from kubeauth.check.queries.aws.statements import Held, Statements
from kubeauth.check.queries.realms import Reason
from kubeauth.check.values import Hidden, Known, Value
from kubeauth.facts.aws import arn_patterns, iam
from kubeauth.facts.aws.arn_patterns import FILLER

# Up to where an ARN names the resource whose policy applies, for those that have parts.
_WHOLE = re.compile(
    r"arn:[^:]*:(s3:::[^/]*|(dynamodb|kinesis):[^:]*:[^:]*:\w+/[^/]*|(lambda|logs):[^:]*:[^:]*:[\w-]+:[^:]*)"
)
_SEPARATORS = {"s3": "/", "dynamodb": "/", "kinesis": "/", "lambda": ":", "logs": ":"}
_MOST_COMPARED = 200


def whole_of(arn: str) -> str:
    """A bucket's ARN for an object's, and so on."""
    return found[0] if (found := _WHOLE.match(arn)) else arn


def with_parts(arn: str) -> list[str]:
    """Patterns for a resource and its parts."""
    separator = _SEPARATORS.get("".join(arn.split(":")[2:3]))
    return [arn, f"{arn}{separator}*"] if separator else [arn]


@dataclass(eq=False)
class Target:
    thing: AwsThing
    noun: str
    name: str
    arn: str
    account: str
    own_name: str
    """Also if the deploy made it up."""
    tags: Sequence[Value[dict[str, str]]] | None = None
    """None if they are not known."""
    policies: list[Held] = field(default_factory=list)
    hidden: Reason | None = None
    """Why a policy of its own is not known."""

    @property
    def title(self) -> str:
        return f"the {self.noun} {self.name}"

    @property
    def service(self) -> str:
        return self.arn.split(":")[2]

    @property
    def patterns(self) -> list[str]:
        return with_parts(self.arn)

    def has_a_say(self, action: str) -> bool:
        """A role's trust policy is only for assuming it."""
        return self.noun != "role" or action.startswith("sts:")

    @property
    def is_declared(self) -> bool:
        """Otherwise it may have a policy that the inputs lack."""
        return not (self.thing.resource.external or isinstance(self.thing, KmsGrant))

    @property
    def must_allow(self) -> bool:
        return self.noun in ("key", "role")


class Index:
    """Finds those that fit a pattern, without trying all where the pattern tells how their names start."""

    def __init__(self, targets: Iterable[Target]):
        self.all = sorted(targets, key=lambda each: _last_part(each.arn))
        self._names = [_last_part(each.arn) for each in self.all]

    def fitting(self, pattern: str) -> Iterator[Target]:
        """As they are spelled."""
        parts = arn_patterns.fields(whole_of(pattern))
        start = re.split(r"[*?]", parts[5])[0] if parts else ""
        places = range(bisect_left(self._names, start), len(self.all))
        for place in takewhile(lambda place: self._names[place].startswith(start), places):
            if any(arn_patterns.common(each, pattern) for each in self.all[place].patterns):
                yield self.all[place]


def _last_part(arn: str) -> str:
    return arn.split(":", 5)[-1]


class Targets:
    def __init__(self, graph: Graph):
        self._graph, self._accounts = graph, graph.part(Accounts)
        self._placeholders = placeholders_of(graph)
        self.of: dict[AwsThing, Target] = {}
        self._by_arn: dict[str, list[Target]] = defaultdict(list)
        self._by_service: dict[str, list[Target]] = defaultdict(list)
        self._vague: dict[str, list[Target]] = defaultdict(list)
        self._strays: dict[str, list[Target]] = defaultdict(list)
        self._found: dict[str, list[Target | None]] = {}
        self._labels: dict[str, str] = {}
        for identity in graph.all(IamIdentity):
            self._add_identity(identity)
        for managed in graph.all(ManagedPolicy):
            if managed.arn.spelled.count(":") >= 5:
                self._add(managed, "policy", managed.name, managed.arn.spelled)
        self._add_resources()
        self._add_grants()
        self.all = list(self.of.values())

    def at(self, arn: str) -> list[Target | None]:
        """Those whose policy may be the one for that ARN. None stands for one that is not in the inputs."""
        whole = whole_of(arn)
        if whole not in self._found:
            service = "".join(whole.split(":")[2:3])
            if exact := self._by_arn.get(whole):
                declared = [each for each in exact if not each.thing.resource.external]
                self._found[whole] = list(
                    dict.fromkeys([*(declared or exact[:1]), *self._alike(self._strays[service], whole)])
                )
            elif FILLER in _last_part(whole):
                self._found[whole] = [None]
            else:
                others = self._by_service if self._placeholders.is_in(whole) else self._vague
                self._found[whole] = [None, *self._alike(others[service], whole)]
        return self._found[whole]

    def exactly(self, arn: str) -> Target | None:
        return self.at(arn)[0] if whole_of(arn) in self._by_arn else None

    def fitting(self, pattern: str) -> Iterator[Target]:
        service = "".join(pattern.split(":")[2:3])
        return self._indexes.get(service, self._indexes[""]).fitting(pattern)

    def stable(self, text: str) -> str:
        """An ARN or a pattern, without what the deploy or the mocks made up."""
        parts = plain(text).split(":", 5) if text.count(":") >= 5 else None
        if parts is None or len(parts) < 6:
            return plain(text)
        for index, setting in ((3, "region"), (4, "account")):
            if parts[index] == plain(ANY_TEXT) or self._placeholders.is_in(parts[index]):
                parts[index] = f"${{provider.{setting}}}"
        last = re.sub(r"[^/:]+", lambda each: self._labels.get(each[0], each[0]), _last_part(text))
        return ":".join([*parts[:5], plain(last)])

    @cached_property
    def _indexes(self) -> dict[str, Index]:
        return {"": Index(self.all)} | {service: Index(each) for service, each in self._by_service.items()}

    def _alike(self, targets: list[Target], arn: str) -> list[Target]:
        ends = self._placeholders.as_pattern
        near = (each for each in targets if _may_start_alike(ends(each.arn), ends(arn)))
        alike = (each for each in near if not self._placeholders.same(each.arn, arn).is_no)
        return list(islice(alike, _MOST_COMPARED))

    def _add(self, thing: AwsThing, noun: str, name: Value[str], arn: str) -> Target:
        account, label = self._accounts.of(thing), chosen_name(thing.resource, name)
        parts = arn.split(":", 5)
        parts[1] = "aws" if parts[1] == ANY_TEXT else parts[1]
        parts[4] = account if parts[4] == ANY_TEXT else parts[4]
        # Two hidden values need not be the same, but one resource's ARN is the same as itself.
        arn = ":".join(parts).replace(ANY_TEXT, reference_to(len(self.of), "read-part"))
        is_referred_to = isinstance(thing, OwnPolicy | KmsGrant)
        if noun == "key" and not is_referred_to:
            label = None
        target = Target(thing, noun, label or thing.resource.name, whole_of(arn), account, name.spelled)
        self.of[thing] = target
        self._by_arn[target.arn].append(target)
        self._by_service[target.service].append(target)
        if self._placeholders.is_in(arn):
            self._vague[target.service].append(target)
        if not is_referred_to and (label is None or noun == "secret"):
            own = (label or "").rpartition("/")[2] or f"${{{thing.resource.name}}}"
            self._labels[re.split("[/:]", target.arn)[-1]] = own + ("-??????" if noun == "secret" else "")
        return target

    def _add_identity(self, identity: IamIdentity) -> None:
        noun = _last_part(identity.spelled_arn).partition("/")[0]
        target = self._add(identity, noun, identity.name, identity.spelled_arn)
        target.tags = None if identity.resource.external else identity.tags
        if isinstance(identity, IamRole):
            self._set_policy(target, identity, identity.trust, "trust policy")

    def _add_resources(self) -> None:
        declared, texts = self._graph.all(AwsResource), defaultdict(list)
        tables = {
            noun: Table([each for each in declared if each.noun == noun], lambda each: each.ids)
            for noun in {each.noun for each in self._graph.all(OwnPolicy)}
        }
        for each in declared:
            target = self._add(each, each.noun, each.name, each.spelled_arn)
            # An object does not have its bucket's tags.
            target.tags = None if each.resource.external or each.noun == "bucket" else each.tags
        for own in self._graph.all(OwnPolicy):
            found = tables[own.noun].find(own.owner)
            if found and not found.is_guess:
                target = self.of[found.item]
            elif known := self._by_arn.get(whole_of(own.owner_arn)):
                target = known[0]
            else:
                name = own.owner.instead(re.split("[/:]", own.owner_arn)[-1])
                target = self._add(own, own.noun, name, own.owner_arn)
                self._strays[target.service].append(target)
            texts[target].append(own)
        for target in self.of.values():
            thing = target.thing
            for own in texts[target]:
                self._set_policy(target, own, policy_in(own.text))
            if isinstance(thing, AwsResource) and not any(each.is_whole for each in texts[target]):
                self._set_inline_policy(target, thing)

    def _set_inline_policy(self, target: Target, thing: AwsResource) -> None:
        if not thing.policy.is_set().is_no:
            self._set_policy(target, thing, policy_in(thing.policy))
        elif target.noun == "key":
            root = {"AWS": f"arn:aws:iam::{target.account}:root"}
            default = iam.document([{"Effect": "Allow", "Principal": root, "Action": "kms:*"}])
            self._set_policy(target, thing, policy_in(thing.policy.instead(default)), "default policy")

    def _set_policy(self, target: Target, holder: Any, policy: Value[Any], what: str = "policy") -> None:
        title = f"the {what} of {target.title}"
        if isinstance(policy, Known):
            statements = Statements(self._graph, policy.value, policy)
            target.policies.append(Held(statements, Reason(title, holder.resource)))
        else:
            why = policy.reason if isinstance(policy, Hidden) else "cannot be read"
            target.hidden = Reason(f"{title} {why}", holder.resource)

    def _add_grants(self) -> None:
        """A grant of a key works as a statement of its policy."""
        keys = {each.thing.resource: each for each in self._by_service["kms"]}
        for grant in self._graph.all(KmsGrant):
            found = self._graph.part(Kms).key(grant.key)
            key = keys[found.item.resource] if found else self._key_of(grant)
            grantee = grant.grantee.spelled
            tests = {} if grant.constraints.is_set().is_no else {"kms:EncryptionContextKeys": "false"}
            statement = {
                "Effect": "Allow",
                "Principal": {"Service" if ".amazonaws." in grantee else "AWS": grantee},
                "Action": [f"kms:{each.spelled}" for each in grant.operations.each()],
                "Condition": {"Null": tests},
            }
            policy = policy_in(grant.grantee.instead(iam.document([statement])))
            self._set_policy(key, grant, policy, f"grant {grant.resource.name}")

    def _key_of(self, grant: KmsGrant) -> Target:
        """One that is not seen to be in the inputs."""
        arn, home = grant.key.spelled or ANY_TEXT, grant.home
        if arn.count(":") < 5:
            arn = f"arn:aws:kms:{home.region.spelled}:{home.account.spelled}:key/{arn}"
        if known := self._by_arn.get(arn):
            return known[0]
        self._strays["kms"].append(self._add(grant, "key", grant.key.instead(arn.rpartition("/")[2]), arn))
        return self.of[grant]


def _may_start_alike(first: str, second: str) -> bool:
    """A quick test of two patterns' last parts."""
    ours, theirs = (_last_part(each).partition("*")[0].partition("?")[0] for each in (first, second))
    return ours.startswith(theirs) or theirs.startswith(ours)
