"""An IAM role or user at an EKS cluster: by an access entry, as the creator, or by a row of aws-auth."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

from kubeauth.check.answers import NO, YES, Answer, any_of, unknown, yes_if
from kubeauth.check.graph.cluster_access.access import NO_CLUSTER, Access, Request
from kubeauth.check.graph.cluster_access.aws_auth import AwsAuth, Row, aws_auths
from kubeauth.check.graph.cluster_access.entries import (
    Entries,
    are_declared_apart,
    key_of,
    role_meant,
    role_of,
    session_of,
)
from kubeauth.check.model.access import AccessEntry, AccessPolicy
from kubeauth.check.model.aws import IamRole
from kubeauth.check.placeholders import ANY_TEXT, doubt_about
from kubeauth.check.resources import Resource
from kubeauth.check.values import ABSENT, Known, Value
from kubeauth.facts.aws import arns
from kubeauth.facts.aws import eks_authentication as eks
from kubeauth.facts.kubernetes import user_roles


@dataclass(eq=False)
class EksAccess(Access):
    """`principal` is an ARN, with its path."""

    @property
    def entries(self) -> Entries:
        return self.graph.part(Entries, self.place)

    @cached_property
    def key(self) -> Hashable:
        return key_of(self.graph, self.principal)

    @cached_property
    def role(self) -> IamRole | None:
        return role_of(self.graph, self.principal)

    @property
    def shown(self) -> str:
        return self.role.title if self.role else self.principal.shown

    @cached_property
    def entry(self) -> AccessEntry | None:
        """It beats a row."""
        found = self.entries.entries.get(self.key)
        return found[0] if found and not self.entries.takes_entries.is_no else None

    @property
    def policies(self) -> list[AccessPolicy]:
        return self.entries.policies.get(self.key, [])

    @cached_property
    def aws_auths(self) -> list[AwsAuth]:
        return [each for each in self.graph.part(aws_auths) if not self.counts(each.holder).is_no]

    @cached_property
    def _session_arn(self) -> Value[str]:
        """As the authenticator looks it up."""
        return self.principal.instead(session_of(self.graph, self.principal))

    @cached_property
    def row(self) -> Row | None:
        if self.entry or self.entries.reads_aws_auth.is_no or not self._session_arn.is_definite:
            return None
        rows = (each.by_arn.get(self._session_arn.spelled) for each in self.aws_auths)
        return next((each[-1] for each in rows if each), None)

    @cached_property
    def is_creator(self) -> Answer:
        """Whether it is known to have created the cluster, which made it the administrator."""
        settings, creator = self.entries.settings, self.entries.creator
        if settings is None or not (creator.is_definite and key_of(self.graph, creator) == self.key):
            return NO
        return settings.creator_is_admin.is_on()

    @cached_property
    def gets_in(self) -> Answer:
        return self.is_mapped if self.knows_cluster else self.is_mapped.or_doubt(NO_CLUSTER)

    @cached_property
    def is_mapped(self) -> Answer:
        """By anything in the inputs."""
        entries = self.entries
        if self.is_creator.is_yes or self.key in entries.node_roles:
            return YES
        has_entry = YES if self.entry else entries.may_have_other(self.principal)
        if (by_entry := entries.takes_entries & has_entry).is_yes:
            return YES
        return self.is_creator | by_entry | (entries.reads_aws_auth & self.has_row)

    @cached_property
    def has_row(self) -> Answer:
        return any_of(self._rows())

    def _rows(self) -> Iterator[Answer]:
        if self.row and ":user/" in self._session_arn.spelled and eks.NODE_NAME in self.row.user.spelled:
            yield ~self.counts(self.row.holder)
            return
        if self.row:
            yield self.counts(self.row.holder) & self.has_no_path(self.row.arn)
        for each in self.aws_auths:
            rows = each.loose if self._session_arn.is_literal else each.rows
            yield next((same for same in map(self._may_name, rows) if not same.is_no), NO)
            yield self.counts(each.holder) & each.accounts.includes(self._account)

    @property
    def _account(self) -> str:
        arn = self._session_arn.spelled
        return arns.account_of(arn) if arn.count(":") >= 5 else ANY_TEXT

    def has_no_path(self, arn: Value[str]) -> Answer:
        """A placeholder may hide one, unless it is a declared role's name."""
        kind, _, name = arn.spelled.rpartition(":")[2].partition("/")
        is_declared = self.role is not None and not self.role.resource.external
        is_plain = kind == "user" or is_declared or (name and arn.instead(name).is_literal)
        return (
            YES
            if is_plain
            else unknown(f"aws-auth needs an ARN without a path, and {doubt_about(arn.spelled)}")
        )

    def _may_name(self, row: Row) -> Answer:
        has_path = eks.without_path(row.arn.spelled) != row.arn.spelled
        if has_path or are_declared_apart(self.key, role_meant(self.graph, row.arn)):
            return NO
        same = row.arn.map(str.lower).equals(self._session_arn)
        return NO if same.is_yes else same

    @property
    def is_node(self) -> Answer:
        """Whether a kubelet with its credentials is taken for a node."""
        if self.entry:
            return self.entry.type.is_one_of((*eks.NODE_TYPES, eks.AUTO_MODE_TYPE))
        if self.row is None:
            return YES if self.key in self.entries.node_roles else self.gets_in & ~self.is_creator
        user = self.row.user
        is_named = yes_if(user.spelled.startswith(eks.NODE_USER))
        is_named = (
            is_named if user.is_literal or user.is_set().is_no else is_named.or_doubt("its user is not known")
        )
        return self.row.groups.includes(eks.NODE_GROUP) & is_named

    @cached_property
    def user(self) -> Value[str]:
        if self.row:
            return self.filled(self.row.user)
        given = self.entry.user_name if self.entry else ABSENT
        usual = eks.without_path(self.role.spelled_arn if self.role else self.principal.spelled)
        if self.entry and ":role/" in usual:
            usual = usual.replace(":iam:", ":sts:").replace(":role/", ":assumed-role/")
            usual += f"/{ANY_TEXT}"
        return self.filled(given.or_else(usual))

    @cached_property
    def groups(self) -> list[Value[str]]:
        given = self.entry.groups if self.entry else self.row.groups if self.row else ABSENT
        return [self.filled(each) for each in given.each()]

    def filled(self, name: Value[str]) -> Value[str]:
        return name.map(lambda text: eks.TEMPLATE.sub(ANY_TEXT, text.replace("{{AccountID}}", self._account)))

    @property
    def through(self) -> list[Resource]:
        mapping = [self.entry] if self.entry else [self.row.holder] if self.row else []
        return [*(each.resource for each in (*self.policies, *mapping)), *super().through]

    @property
    def is_certain(self) -> bool:
        if not self.knows_cluster or self.groups or self.is_creator.is_unknown:
            return False  # bindings are often kept elsewhere
        if self.entry:
            return self.entry.resource.is_complete and self.entry.user_name.is_set().is_no
        entries, role = self.entries, self.role
        if not (role and role.resource.is_complete and entries.settings):
            return False
        has_rows_elsewhere = not (entries.reads_aws_auth.is_no or self.aws_auths)
        is_younger = role.resource.source is entries.settings.resource.source
        may_be_creator = not (is_younger or entries.settings.creator_is_admin.is_on().is_no)
        may_be_runner = entries.is_for_creator(entries.creator) and entries.creator.spelled in entries.entries
        return not (has_rows_elsewhere or may_be_creator or may_be_runner)

    def _authorized(self, request: Request | None) -> Answer:
        allowed = super()._authorized(request)
        if self.row and not self.is_creator.is_yes and not self.entries.takes_entries.is_no:
            rival = self.entries.may_have_other(self.principal)
            return allowed if rival.is_no else rival
        return allowed

    def _cloud_allows(self, request: Request | None) -> Answer:
        as_node = self.is_node if self.entry or self.row or self.key in self.entries.node_roles else NO
        if request and as_node.is_yes:
            as_node = unknown("a node may do what its own pods need")
        allowed = self.is_creator | as_node
        if self.entry and self.entry.type.spelled not in eks.NODE_TYPES:
            allowed |= any_of(_allows(each, request) for each in self.policies)
        if self.entry and allowed.is_no:
            others = (each.principal_arn.equals(self.principal) for each in self.entries.strays)
            return any_of(others) | self.entries.may_have_unplaced(AccessPolicy, self.principal)
        return allowed


def _allows(policy: AccessPolicy, request: Request | None) -> Answer:
    named = eks.POLICY_ARN.fullmatch(policy.policy_arn.spelled)
    doubt = unknown(f"what the policy of {policy.resource.name} allows is not known")
    if request is None:
        return YES if named else doubt
    rules = eks.POLICY_RULES.get(named[1]) if named else None
    is_here = policy.scope.equals("cluster")
    if request.namespace is not ABSENT:
        is_here |= any_of(_selects(each, request.namespace) for each in policy.namespaces.each())
    return is_here & (yes_if(user_roles.allows(rules, *request[:3])) if rules else doubt)


def _selects(pattern: Value[str], namespace: Value[str]) -> Answer:
    """A pattern may end in `*`."""
    if not (isinstance(pattern, Known) and pattern.spelled.endswith("*")):
        return pattern.equals(namespace)
    start = pattern.spelled[:-1]
    if namespace.spelled.startswith(start):
        return YES
    return NO if namespace.is_literal and pattern.is_literal else namespace.equals(start + ANY_TEXT)
