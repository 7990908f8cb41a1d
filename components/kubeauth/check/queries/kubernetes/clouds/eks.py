"""IAM's roles and users at an EKS cluster: access entries and policies, aws-auth, and the creator."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property

from kubeauth.check.answers import NO, YES, Answer, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.cluster_access.aws_auth import Row, aws_auths
from kubeauth.check.graph.cluster_access.entries import Entries, key_of
from kubeauth.check.graph.cluster_access.nodes import Mapping, mappings
from kubeauth.check.graph.kubernetes.rbac_rules import Policy
from kubeauth.check.model.access import AccessEntry, AccessPolicy
from kubeauth.check.model.aws import NodeGroup
from kubeauth.check.model.clusters import Place
from kubeauth.check.queries import cloud_names
from kubeauth.check.queries.aws import principals, searches, steps
from kubeauth.check.queries.aws import subjects as aws
from kubeauth.check.queries.kubernetes import spelling, subjects
from kubeauth.check.queries.kubernetes.clouds.doors import Door
from kubeauth.check.queries.kubernetes.grants import Grant, anything, everything
from kubeauth.check.queries.kubernetes.sites import Site, Sites
from kubeauth.check.queries.kubernetes.spelling import CLUSTER, GROUP, USER
from kubeauth.check.queries.realms import Reason, Step, steps_of
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.values import Absent, Value
from kubeauth.facts.aws import catalogue
from kubeauth.facts.aws import eks_authentication as eks

_ADMIN = "AmazonEKSClusterAdminPolicy"
_OPENING = ("eks:CreateAccessEntry", "eks:AssociateAccessPolicy", "eks:UpdateClusterConfig")


class EksDoor(Door):
    cloud = "aws"

    def admit(self) -> None:
        parts = self.graph.part(_by_site)[self.site]
        for part in parts:
            if isinstance(part, Mapping):
                self._map(part)
            elif isinstance(part, AccessPolicy):
                self._associate(part)
            else:
                reason = Reason(f"is the role of nodes of {self.title}", part.resource)
                self.lead(self._principal(part.role_arn), self.people.nodes, reason)
        self._admit_accounts()
        self._admit_creator()
        self.link_vague(aws.principals(self.graph), "aws")

    def _principal(self, arn: Value[str]) -> Subject:
        subject = aws.of_principal(self.graph, arn)
        if subject.kind == "Unknown" or (arn.is_open and not subject.resource):
            self.vague[subject] = arn
        elif not subject.resource:
            reason = Reason(f"may be {subject.name}", arn.resource)
            for declared, own in self.graph.part(_with_open_arns):
                self.lead(declared, subject, reason, _may_equal(own, arn))
        if not (sessions := self.graph.part(_sessions).get(subject)):
            return subject
        # A session's own policy and tags do not narrow what its role may do in a cluster.
        passage = replace(subject, key=(self.site, subject.key), is_listed=False)
        for each in (subject, *sessions):
            self.lead(each, passage, Reason(""))
        return passage

    def _map(self, mapping: Mapping) -> None:
        by, access = mapping.by, mapping.access
        answer = _takes_entries(access.entries) if isinstance(by, AccessEntry) else _counts(mapping, by)
        if answer.is_no:
            return
        principal = self._principal(access.principal)
        how = "its access entry" if isinstance(by, AccessEntry) else "aws-auth"
        user = access.user if isinstance(by, AccessEntry) else access.filled(by.user.or_else(by.arn))
        targets = [(USER, user), *((GROUP, access.filled(each)) for each in by.groups.each())]
        if isinstance(by, AccessEntry) and mapping.is_for_nodes:
            targets = [(GROUP, user.instead(eks.NODE_GROUP))]
        for kind, name in targets:
            target = self.people.named(kind, name, kind == GROUP and not name.spelled.startswith("system:"))
            role = f"in the group {target.name}" if kind == GROUP else f"the user {target.name}"
            self.lead(
                principal, target, Reason(f"is {role} of {self.title}, by {how}", mapping.resource), answer
            )

    def _associate(self, policy: AccessPolicy) -> None:
        entries = self.graph.part(Entries, self.graph.clusters.place_named(policy.cluster_name))
        entry = next(iter(entries.entries.get(key_of(self.graph, policy.principal_arn), ())), None)
        has_entry = (
            ~entry.type.is_one_of(eks.NODE_TYPES)
            if entry
            else unknown("its access entry is not in the inputs")
        )
        principal = self._principal(entry.principal_arn if entry else policy.principal_arn)
        named = eks.POLICY_ARN.fullmatch(policy.policy_arn.spelled)
        name = named[1] if named else cloud_names.plain(policy.policy_arn)
        is_wide = policy.scope.equals("cluster")
        scopes = [(CLUSTER, is_wide), *((each.spelled, ~is_wide) for each in policy.namespaces.each())]
        for scope, is_there in scopes:
            answer = _takes_entries(entries) & has_entry & is_there
            by, what = f"its access entry at {self.title}", f"the policy {name}"
            self.give(principal, Grant(_policy(name), scope, by, what, policy.resource, answer))

    def _admit_accounts(self) -> None:
        """mapAccounts lets in each principal of an account, with its ARN as its user name."""
        for aws_auth in (each for each in self.graph.part(aws_auths) if self._is_here(each.holder.place)):
            reads = self.graph.part(Entries, aws_auth.holder.place).reads_aws_auth
            reason = Reason("is in an account that aws-auth lets in", aws_auth.resource)
            for account in aws_auth.accounts.each():
                self.lead(self._principal(account), self.people.everyone, reason, reads)
                for principal, arn in aws.principals(self.graph):
                    is_in = (
                        account.equals(arn.spelled.split(":")[4])
                        if arn.spelled.count(":") > 4
                        else arn.is_set()
                    )
                    if not is_in.is_no:
                        user = self.people.named(USER, arn.map(eks.without_path))
                        self.lead(principal, user, reason, reads & is_in)

    def _is_here(self, place: Place) -> bool:
        return self.graph.part(Sites).at(place) is self.site

    @property
    def _entries(self) -> Entries | None:
        """If the inputs declare the cluster."""
        entries = self.graph.part(Entries, self.site.places[0]) if self.site.cluster else None
        return entries if entries and entries.settings else None

    def _admit_creator(self) -> None:
        entries = self._entries
        if not (entries and entries.settings and entries.creation):
            return
        answer, resource, creator = (
            entries.settings.creator_is_admin.is_on(),
            entries.creation.resource,
            entries.creator,
        )
        if answer.is_no:
            return
        if isinstance(creator, Absent) or entries.is_for_creator(creator):
            key = subjects.Key(self.site, "Unknown", "", "creator")
            principal = Subject(
                "Unknown", f"whoever created {self.title}", key=key, within=self.site.name, resource=resource
            )
            doubt = unknown(
                "the inputs do not say who that is; declare the administrators' access entries, and turn off "
                "the creator's admin permissions"
            )
            answer &= doubt
            for each in self.graph.part(_allowed, "eks:CreateCluster"):
                # The cluster's own input was deployed by somebody whom it does not create.
                if not (
                    each.identity
                    and each.identity.resource.source is resource.source
                    and not each.identity.resource.external
                ):
                    self.lead(each.subject, principal, Reason(f"may have created {self.title}"), doubt)
        else:
            principal = self._principal(creator)
        self.give(
            principal,
            Grant(_policy(_ADMIN), CLUSTER, f"creating {self.title}", "every right", resource, answer),
        )

    def openings(self) -> Iterator[Step]:
        entries, cluster = self._entries, self.cluster
        if not (self.is_lowest and cluster and entries):
            return
        arn, title = cluster.id.spelled, self.title
        start, is_arn, name = arn.rpartition(":cluster/")
        arn, entry = (arn, f"{start}:access-entry/{name}/*") if is_arn else ("*", "*")
        is_here = YES if is_arn else unknown(f"the ARN of {title} is not known")
        for principal in self.graph.part(_allowed, _OPENING[0]):
            create, associate, update = (
                self.graph.part(_search, action, on).of(principal)
                for action, on in zip(_OPENING, (arn, entry, arn), strict=True)
            )
            answer = create.answer & is_here & (entries.takes_entries | update.answer)
            cause = next((each.resource for each in create.path if each.resource), None)
            text = f"can create an access entry at {title}"
            reason = Reason(f"{text}, and give it {_ADMIN}", cause)
            yield Step(principal.subject, self.people.masters, reason, answer & associate.answer)
            # EKS refuses the groups that start with system:.
            yield Step(principal.subject, self._any_group, Reason(text, cause), answer)

    @cached_property
    def _any_group(self) -> Subject:
        through = subjects.passage(self.site, "group of an access entry")
        for subject, name in self.people.names.items():
            if name.kind == GROUP and subject in self.people.bound and not name.name.startswith("system:"):
                self.grants.steps.append(
                    Step(through, subject, Reason(f"puts itself in the group {subject.name}"))
                )
        for subject, (names, doubt) in self.people.vague.items():
            if any(each.kind == GROUP for each in names):
                self.grants.steps.append(Step(through, subject, Reason(f"may be {subject.name}"), doubt))
        return through


def _with_open_arns(graph: Graph) -> list[tuple[Subject, Value[str]]]:
    return [(each, arn) for each, arn in aws.principals(graph) if not arn.is_literal]


def _may_equal(own: Value[str], arn: Value[str]) -> Answer:
    """The names are compared first, which is quick."""
    name, other = (each.spelled.rpartition("/")[2] for each in (own, arn))
    return own.equals(arn) if spelling.fit(name, other) or name[:-8] == other[:-8] else NO


def _search(graph: Graph, action: str, pattern: str) -> searches.Search:
    return searches.Search(graph, catalogue.matching(action.lower()), pattern, {})


def _allowed(graph: Graph, action: str) -> list[principals.Principal]:
    """Those that may carry it out on anything, which are few."""
    search = _search(graph, action, "*")
    return [each for each in steps.all_principals(graph) if not search.of(each).answer.is_no]


def _takes_entries(entries: Entries) -> Answer:
    """EKS refuses an entry in the wrong mode, so one that is deployed counts."""
    return entries.takes_entries if entries.settings and entries.settings.resource.is_complete else YES


def _counts(mapping: Mapping, row: Row) -> Answer:
    access, entries = mapping.access, mapping.access.entries
    if not row.arn.is_definite:
        return entries.reads_aws_auth
    if access.entry:  # it beats a row
        return entries.reads_aws_auth & ~entries.takes_entries
    # Of two rows in one ConfigMap, the last counts. Another overlay's row does not replace it.
    if access.row is None or (access.row is not row and access.row.holder is row.holder):
        return NO
    may_have_entry = entries.takes_entries & entries.may_have_other(access.principal)
    return entries.reads_aws_auth & access.has_no_path(row.arn) & ~may_have_entry


@cache
def _policy(name: str) -> Policy:
    if name == _ADMIN:
        return everything()
    rules = eks.POLICY_RULES.get(name)
    return Policy.of(rules) if rules else anything(f"what the access policy {name} allows is not known")


def _sessions(graph: Graph) -> dict[Subject, set[Subject]]:
    found = defaultdict(set)
    for step in graph.part(steps_of, "aws"):
        if step.target.stands_for:
            found[step.target.stands_for].add(step.target)
    return found


def _by_site(graph: Graph) -> dict[Site, list[Mapping | AccessPolicy | NodeGroup]]:
    found: dict[Site, list[Mapping | AccessPolicy | NodeGroup]] = defaultdict(list)
    at = graph.part(Sites).at
    for mapping in graph.part(mappings):
        found[at(mapping.by.holder.place if isinstance(mapping.by, Row) else mapping.place)].append(mapping)
    parts: list[AccessPolicy | NodeGroup] = [*graph.all(AccessPolicy), *graph.all(NodeGroup)]
    for each in parts:
        found[at(graph.clusters.place_named(each.cluster_name))].append(each)
    return found
