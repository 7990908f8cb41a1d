"""From a service account's token, through a federated credential, to an Azure identity."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from kubeauth.check.answers import Answer, any_of
from kubeauth.check.graph import Graph
from kubeauth.check.graph.azure.credentials import Attempt, Credentials, account_named_by, own_credentials
from kubeauth.check.graph.azure.identities import Identities
from kubeauth.check.graph.kubernetes.environment import variable
from kubeauth.check.graph.kubernetes.strays import strays
from kubeauth.check.graph.links import Link
from kubeauth.check.graph.logins import IdentityLogin, reached
from kubeauth.check.graph.operators.uses import uses_of
from kubeauth.check.model.azure import AzureIdentity, FederatedCredential, folded
from kubeauth.check.model.clusters import NOWHERE, Cluster
from kubeauth.check.model.kubernetes import Container, ServiceAccount, Workload
from kubeauth.check.values import ABSENT, Absent, Hidden, Known, Value
from kubeauth.facts.azure.workload_identity import (
    AZURE_CLIENT_ANNOTATION,
    AZURE_CREDENTIAL_LIMIT,
    AZURE_POD_LABEL,
    AZURE_SECRET_VARIABLES,
    AZURE_TENANT_ANNOTATION,
)


def has_label(workload: Workload) -> Answer:
    """Whether it means to ask for the webhook, which takes only a lower-case `true`."""
    return workload.pod_labels[AZURE_POD_LABEL].is_on()


class Client(NamedTuple):
    """A container, with what it sets itself. The webhook leaves that alone."""

    workload: Workload
    client_id: Value[str]
    tenant_id: Value[str]
    has_secret: Answer


def _client(graph: Graph, account: ServiceAccount, workload: Workload, container: Container) -> Client:
    def own(name: str, annotation: str, *, has_default: bool) -> Value[str]:
        """The webhook writes to `env`, which hides `envFrom`. It writes no empty value."""
        annotated, in_env = account.annotations[annotation], container.variable(name)
        is_written = has_default if isinstance(annotated, Absent) else not annotated.is_set().is_no
        if is_written or not isinstance(in_env, Absent):
            return in_env
        found = variable(graph, workload, container, name)
        # An empty annotation is an error only if nothing can stand in for it.
        may_be_set = found.is_set.is_unknown and isinstance(annotated, Known)
        return found.value if found.is_set.is_yes or may_be_set else in_env

    has_secret = any_of(variable(graph, workload, container, each).is_set for each in AZURE_SECRET_VARIABLES)
    client_id = own("AZURE_CLIENT_ID", AZURE_CLIENT_ANNOTATION, has_default=False)
    # Beside a secret, the ids name a login that needs no federation.
    if has_secret.is_yes and not isinstance(client_id, Hidden):
        return Client(workload, ABSENT, ABSENT, has_secret)
    tenant_id = own("AZURE_TENANT_ID", AZURE_TENANT_ANNOTATION, has_default=True)
    return Client(workload, client_id, tenant_id, has_secret)


def _undeclared_accounts(graph: Graph) -> set[ServiceAccount]:
    """Of workloads. With a hidden name or namespace, one of them can be a declared one."""
    return {each for each in map(graph.objects.account_of, graph.objects.workloads) if not each.is_declared}


def _key(client_id: Value[str]) -> Hashable:
    return folded(client_id).spelled if client_id.is_definite else tuple(client_id.made_from)


@dataclass(eq=False)
class AzureLogin(IdentityLogin):
    """For a client id that is named elsewhere, make one and judge it with `TOKEN_STEPS`."""

    annotation = AZURE_CLIENT_ANNOTATION
    client_id: Value[str] = ABSENT
    needs_webhook: bool = True
    clients: Sequence[Client] = ()
    """The containers that log in with this client id."""

    @classmethod
    def find(cls, graph: Graph) -> Iterator["AzureLogin"]:
        astray = strays(graph, AZURE_CLIENT_ANNOTATION)
        for account in dict.fromkeys([*graph.objects.accounts, *astray]):
            login = cls(graph, account, account.annotations[AZURE_CLIENT_ANNOTATION])
            is_used = login.workloads or uses_of(graph, account, "azure")
            if isinstance(login.client_id, Absent) and not (is_used or account in astray):
                continue
            # Hidden annotations say nothing of the cloud, unless they were made from an identity.
            if isinstance(account.annotations, Hidden) and not login.identity_link:
                continue
            if found := login._by_client_id():
                yield from found
            elif account in astray or login.trusted_by:
                yield login

    def _by_client_id(self) -> list["AzureLogin"]:
        """One for the annotation, and one for each other id that a container sets."""
        is_annotated = not isinstance(self.client_id, Absent)
        ids = {_key(self.client_id): self.client_id} if is_annotated else {}
        clients: dict[Hashable, list[Client]] = defaultdict(list)
        for use in uses_of(self.graph, self.account, "azure"):
            if not isinstance(use.identity, Absent) and _key(use.identity) not in ids:
                ids[_key(use.identity)] = use.identity
                pods = ((each, one) for each in self.workloads for one in each.containers)
                clients[_key(use.identity)] += [_client(self.graph, self.account, *each) for each in pods]
        for workload in self.workloads:
            label = has_label(workload)
            for container in workload.all_containers if is_annotated or not label.is_no else ():
                client = _client(self.graph, self.account, workload, container)
                used = self.client_id if isinstance(client.client_id, Absent) else client.client_id
                if isinstance(used, Known) or (isinstance(used, Hidden) and (is_annotated or label.is_yes)):
                    ids.setdefault(_key(used), used)
                    clients[_key(used)].append(client)
        # The webhook passes over an empty annotation, which then names no login beside the containers' own.
        if self.client_id.is_set().is_no and len(ids) > 1 and not clients[_key(self.client_id)]:
            ids.pop(_key(self.client_id), None)
        # The secrets driver needs neither the webhook nor the label.
        only_mounts = all(each.secret_mounts and has_label(each).is_no for each in self.workloads)
        needs_webhook = not (self.workloads and only_mounts)
        return [AzureLogin(self.graph, self.account, ids[key], needs_webhook, clients[key]) for key in ids]

    @cached_property
    def pod_users(self) -> list[Workload]:
        """The workloads that would take a client id from the account. An operator or a class has its own."""
        return [
            each
            for each in self.workloads
            if not each.secret_mounts and (has_label(each).is_yes or not each.chart)
        ]

    @property
    def may_have_pods(self) -> bool:
        """A pod can replace what the account's annotations say."""
        account = self.account
        return bool(self.workloads) or any(
            not (each.name.equals(account.name) & each.namespace.equals(account.namespace)).is_no
            for each in self.graph.part(_undeclared_accounts)
        )

    @cached_property
    def trusted_by(self) -> FederatedCredential | None:
        """A credential for the account, which names no identity."""
        credentials, account = self.graph.part(Credentials), self.account
        found = credentials.by_subject.get(account.subject, ()) if account.is_whole and self.pod_users else ()
        return next((each for each in found if credentials.may_be_at(each, account.place)), None)

    @cached_property
    def identity_link(self) -> Link[AzureIdentity] | None:
        return self.graph.part(Identities).by_client_id(self.client_id)

    @property
    def identity(self) -> AzureIdentity:
        return reached(self.identity_link)

    @property
    def is_guess(self) -> bool:
        link = self.identity_link
        # Only an application can have a secret, with which it needs no federation.
        may_need_none = link and link.item.is_application and self.clients
        if may_need_none and all(each.has_secret.is_unknown for each in self.clients):
            return True
        return super().is_guess or bool(link and link.is_guess)

    @property
    def is_over_limit(self) -> bool:
        return len(self.graph.part(own_credentials, self.identity)) > AZURE_CREDENTIAL_LIMIT

    @property
    def credentials(self) -> list[FederatedCredential]:
        """Those of the identity. One with too many fails anyway, and is not searched."""
        return [] if self.is_over_limit else self.graph.part(Identities).credentials.get(self.identity, [])

    @cached_property
    def cluster(self) -> Link[Cluster] | None:
        """If the input names no cluster, the issuer of the account's credential does."""
        graph, place = self.graph, self.account.place
        own = (each for each in self.credentials if each.subject.spelled == self.account.subject)
        named = next(filter(None, (graph.part(Credentials).cluster_of(each, place) for each in own)), None)
        found = Link(named) if named else graph.clusters.assumed(place, "azure")
        if found is None or found.item.cloud != "azure":
            return None
        return Link(graph.clusters.declaration_of(found.item), found.answer, found.is_guess)

    @cached_property
    def own_audiences(self) -> list[Value[str]]:
        """Of the tokens that its pods project themselves."""
        volumes = (volume for workload in self.workloads for volume in workload.volumes)
        sources = (source for volume in volumes for source in volume["projected"]["sources"].each())
        return [each["serviceAccountToken"]["audience"] for each in sources]

    @cached_property
    def attempt_link(self) -> Link[Attempt] | None:
        """At the credential that is nearest to admitting the token."""
        cluster, credentials = self.cluster.item if self.cluster else None, self.graph.part(Credentials)
        attempts = (
            Attempt(each, self.account.subject, credentials.issuer_for(each, cluster), self.own_audiences)
            for each in self.credentials
        )
        nearest = min(attempts, key=lambda each: each.distance, default=None)
        owners = self.graph.part(Identities).owners
        return Link(nearest, owners[nearest.credential].answer) if nearest else None

    @property
    def attempt(self) -> Attempt:
        return reached(self.attempt_link)

    @property
    def may_have_more_credentials(self) -> bool:
        is_loose = self.graph.part(Credentials).may_be_loose(self.account)
        return is_loose or not self.identity.resource.is_complete


@dataclass(eq=False)
class ExpectedAzureLogin(IdentityLogin):
    """A credential for an account of which no input shows that it uses the identity."""

    is_expected = True
    credential: FederatedCredential

    @classmethod
    def find(cls, graph: Graph) -> Iterator["ExpectedAzureLogin"]:
        if graph.model.running:
            return
        objects, credentials, owners = graph.objects, graph.part(Credentials), graph.part(Identities).owners
        logins = AzureLogin.every(graph)
        tried = {each.attempt.credential for each in logins if each.identity_link and each.attempt_link}
        # These accounts are listed already.
        hidden = (each for each in objects.accounts if isinstance(each.annotations, Hidden))
        mounting = (objects.account_of(each) for each in objects.workloads if each.secret_mounts)
        places = defaultdict(list)
        for account in (*(each.account for each in logins), *hidden, *mounting):
            places[account.subject].append(account.place)
        for each in graph.all(FederatedCredential):
            if each in tried or each.resource.external or not credentials.is_for_a_cluster(each):
                continue
            if not any(credentials.may_be_at(each, place) for place in places[each.subject.spelled]):
                owner = owners[each].item if each in owners else each
                yield cls(graph, ServiceAccount.referred_to(owner, *account_named_by(each), NOWHERE), each)

    @property
    def key(self) -> Hashable:
        return self.resource, self.account.title

    @property
    def identity(self) -> AzureIdentity | None:
        return self.graph.about(self.resource, AzureIdentity)
