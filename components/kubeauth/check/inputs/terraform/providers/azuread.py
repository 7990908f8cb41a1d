"""The `azuread` provider, versions 2 and 3. What 3 calls `client_id`, 2 also calls `application_id`."""

from kubeauth.check.inputs.terraform.providers import Instance, computes
from kubeauth.check.inputs.terraform.providers._lookups import Attributes, declared, given, named, setting
from kubeauth.check.inputs.terraform.providers.azurerm import tenant
from kubeauth.facts.azure.kubelogin import AKS_CLIENT_ID, AKS_SERVER_ID

_BY_DISPLAY_NAME = {
    "azure kubernetes service aad server": AKS_SERVER_ID,
    "azure kubernetes service aad client": AKS_CLIENT_ID,
}


def _client_id(instance: Instance) -> str:
    return given(instance, "client_id") or given(instance, "application_id")


def _application(client_id: str, object_id: str) -> Attributes:
    ids = {"client_id": client_id, "application_id": client_id, "object_id": object_id}
    return {**ids, "id": f"/applications/{object_id}"}


@computes("azuread_application", "azuread_application_registration")
def application(instance: Instance) -> Attributes:
    return _application(instance.later("clientid"), instance.later("objectid"))


@computes("data.azuread_application")
def read_application(instance: Instance) -> Attributes:
    client_id, object_id = _client_id(instance), given(instance, "object_id")
    for type in ("azuread_application", "azuread_application_registration"):
        if found := declared(instance, type, named("display_name"), tenant) or instance.find(
            type, lambda other: client_id == other.later("clientid") or object_id == other.later("objectid")
        ):
            return dict(found)
    return _application(
        client_id or instance.later("read-clientid"), object_id or instance.later("read-objectid")
    )


def _principal(instance: Instance, client_id: str, object_id: str) -> Attributes:
    found = {"client_id": client_id, "application_id": client_id, "object_id": object_id}
    # Version 3 puts a path before it, and a role assignment refuses that.
    return found | ({"id": object_id} if given(instance, "application_id") else {})


@computes("azuread_service_principal")
def service_principal(instance: Instance) -> Attributes:
    client_id = _client_id(instance) or instance.later("read-clientid")
    # With `use_existing`, it may be one that something else declares too.
    if given(instance, "use_existing") not in ("", "false"):
        return _principal(instance, client_id, instance.later("read-objectid"))
    own = _principal(instance, client_id, instance.later("objectid"))
    return own | {"application_tenant_id": tenant(instance)}


@computes("data.azuread_service_principal")
def read_service_principal(instance: Instance) -> Attributes:
    client_id = _client_id(instance) or _BY_DISPLAY_NAME.get(given(instance, "display_name").lower())
    if client_id and (found := declared(instance, "azuread_service_principal", _client_id, tenant)):
        return dict(found)
    object_id = given(instance, "object_id") or instance.later("read-objectid")
    return _principal(instance, client_id or instance.later("read-clientid"), object_id)


@computes("azuread_group")
def group(instance: Instance) -> Attributes:
    return {"object_id": instance.later("objectid")}


@computes("data.azuread_group")
def read_group(instance: Instance) -> Attributes:
    found = declared(instance, "azuread_group", named("display_name"), tenant)
    return dict(found or {"object_id": given(instance, "object_id") or instance.later("read-objectid")})


@computes("azuread_user", "data.azuread_user")
def user(instance: Instance) -> Attributes:
    return {"object_id": given(instance, "object_id") or instance.later("read-objectid")}


@computes("data.azuread_client_config")
def client_config(instance: Instance) -> Attributes:
    client_id = setting(instance, "client_id") or instance.of_provider("caller-client")
    object_id = instance.of_provider("caller-object")
    return {"tenant_id": tenant(instance), "client_id": client_id, "object_id": object_id}
