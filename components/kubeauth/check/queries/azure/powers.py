"""The actions with which a principal can give itself more: roles, an identity, keys or an access policy."""

from collections import defaultdict
from typing import NamedTuple

from kubeauth.check.graph import Graph
from kubeauth.check.queries.azure.grants import Grant, Grants, Means, Permit
from kubeauth.check.queries.azure.scopes import Scope
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.check.queries.subjects import Subject
from kubeauth.facts.actions import listed


class Power(NamedTuple):
    actions: str
    """Any one of them is enough."""
    text: str
    gives: tuple[Permit, ...] = ()
    means: Means = "role"


def _keys(service: str, actions: str, what: str) -> Power:
    data = Permit(True, (f"Microsoft.{service}/*",))
    return Power(f"Microsoft.{service}/{actions}/action", f"can get the keys of {what} there", (data,), "key")


FEDERATE = Power(
    "Microsoft.ManagedIdentity/userAssignedIdentities/federatedIdentityCredentials/write",
    "can add a federated credential to an identity there",
)
_ASSIGN = Power(
    "Microsoft.Authorization/roleAssignments/write",
    "can assign itself any role there",
    (Permit(False, ("*",)), Permit(True, ("*",))),
)
_POWERS = (
    _ASSIGN,
    FEDERATE,
    Power(
        "Microsoft.KeyVault/vaults/{,accessPolicies/}write",
        "can give itself an access policy on a vault there",
        (Permit(True, ("Microsoft.KeyVault/vaults/*",)),),
        "access policy",
    ),
    _keys("Storage/storageAccounts", "{listKeys,regenerateKey,listAccountSas}", "a storage account"),
    _keys("ServiceBus/namespaces", "authorizationRules/{listkeys,regenerateKeys}", "a Service Bus namespace"),
    _keys("EventHub/namespaces", "authorizationRules/{listkeys,regenerateKeys}", "an Event Hubs namespace"),
)
_ACTIONS = {each: listed(each.actions) for each in _POWERS}


class Powers:
    """Each power on each scope is a subject that paths lead through. Get it with `graph.part(Powers)`."""

    def __init__(self, graph: Graph):
        self._by_kind: dict[tuple[Permit, tuple[str, ...]], list[Power]] = {}
        self.users: dict[tuple[Power, Scope], Subject] = {}
        self.steps: list[Step] = []
        self.grants = list(graph.part(Grants).all)
        """The declared ones, and what the powers give."""
        self.grants_of: dict[Subject, list[Grant]] = defaultdict(list)
        for grant in self.grants:  # it grows meanwhile
            self.grants_of[grant.subject].append(grant)
            for power in self._powers_of(grant):
                reason = Reason(f"{grant.reason.text}, so it {power.text}", grant.reason.resource)
                reason = reason if grant.reason.text else Reason(power.text)
                self.steps.append(Step(grant.subject, self._user(power, grant.scope), reason, grant.answer))

    def _powers_of(self, grant: Grant) -> list[Power]:
        """Whoever can assign roles needs no keys."""
        permit, scope = grant.permit, grant.scope
        if (permit, scope.type) not in self._by_kind:
            found = [
                power
                for power, actions in _ACTIONS.items()
                if not permit.is_data and any(permit.has(e) and scope.may_have(e, False) for e in actions)
            ]
            self._by_kind[permit, scope.type] = [e for e in found if _ASSIGN not in found or e.means != "key"]
        return self._by_kind[permit, scope.type]

    def _user(self, power: Power, scope: Scope) -> Subject:
        if (power, scope) not in self.users:
            user = Subject("AzurePrincipal", f"whoever {power.text}", key=scope, is_listed=False)
            self.users[power, scope] = user
            self.grants += [Grant(user, scope, each, Reason(""), means=power.means) for each in power.gives]
        return self.users[power, scope]
