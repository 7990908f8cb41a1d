"""From an evaluated root to declarations."""

import json
import re
from collections.abc import Iterable

from kubeauth.check.inputs.declarations import Declaration, Input, Skipped
from kubeauth.check.inputs.plain import text
from kubeauth.check.inputs.terraform.language.cells import Cell
from kubeauth.check.inputs.terraform.language.syntax import Block
from kubeauth.check.inputs.terraform.language.values import Failure, leaves
from kubeauth.check.inputs.terraform.providers import is_worth_declaring
from kubeauth.check.inputs.terraform.registry import NOTHING
from kubeauth.check.inputs.terraform.roots.bodies import Body, cell_of
from kubeauth.check.inputs.terraform.roots.locations import is_local
from kubeauth.check.inputs.terraform.roots.modules import Module
from kubeauth.check.inputs.terraform.roots.origins import Written
from kubeauth.check.inputs.terraform.roots.reader import Root
from kubeauth.check.inputs.terraform.roots.resources import Resource

_OF_LOGINS = re.compile(
    r"(?<![a-z])(iam|irsa|oidc|eks|aks|gke|k8s|kube\w*|helm|roles?|identity|rbac|sa|addons?)(?![a-z])"
    r"|service.?account"
)
_ARGUMENT_OF_LOGINS = re.compile(r"oidc|irsa|service_account|(pod|workload)_identity|kube|helm")
_ARGUMENT_OF_IDENTITIES = re.compile(r"role|service_account|identity")
_ARGUMENT_OF_ACCESS = re.compile(
    r"((repository|resource|topic)_)?policy|iam_role_policies|\w*(policy_(documents|statements)|access_arns)"
)
_IDENTITY = re.compile(
    r"terraform:(aws_iam_role|google_service_account|azurerm_user_assigned_identity"
    r"|azuread_application(_registration)?|kubernetes_service_account(_v1)?)"
)
_CLUSTER = re.compile(r"\w+_(eks|kubernetes|container)_cluster|aws_iam_openid_connect_provider")


def declare(root: Root, source: Input) -> None:
    modules = list(root.modules())
    for resource in root.resources(is_worth_declaring):
        # In a module, an empty provider block only asks for its caller's.
        if resource.body.cells or resource.block.type != "provider" or not resource.module.parent:
            source.resources.append(_declaration(resource, source))
    declared = {each.ref: [each] for each in source.resources}
    for each in (each for each in source.resources if _IDENTITY.fullmatch(each.type)):
        declared.setdefault(text(each.inputs, "name") or each.ref, []).append(each)
    for module in modules:
        root.account.notes += module.configuration.problems
        source.partial |= bool(module.configuration.problems)
        if module.call:
            source.resources.append(_call(module, module.call, source, declared))
    # A root and one that calls it, such as its example, are two ways to deploy the same.
    for folder in {each.configuration.folder for each in modules}:
        source.choices[folder.resolve()] = folder == root.module.configuration.folder
    _bridge(root, source.resources)
    source.notes += dict.fromkeys(root.account.notes)
    source.partial |= root.account.is_partial
    source.released = root.module.configuration.released
    source.loaded = root.account.loaded
    for each in (each for each in source.resources if each.type == "terraform:helm_release"):
        chart, repository = (text(each.inputs, key) for key in ("chart", "repository"))
        if chart and "://" not in repository + chart:
            source.charts[each] = root.folder / repository / chart


def _awaited(module: Module, body: Body) -> set[str]:
    cell = Cell(
        module.account,
        f"{body.name}.depends_on",
        body.block.at,
        lambda: module.awaited(body.block),
    )
    if "depends_on" in body.block.attributes:
        cell.get()
    return cell.refs


def _is_guarded(block: Block, body: Body) -> bool:
    given = [
        each.attributes["prevent_destroy"]
        for each in block.all("lifecycle")
        if "prevent_destroy" in each.attributes
    ]
    return bool(given) and cell_of(body.scope, f"{body.name}.prevent_destroy", given[-1]).get() is True


def _ignored(block: Block) -> list[str]:
    """`ignore_changes` holds bare names, which are not evaluated."""
    given = (each.attributes.get("ignore_changes") for each in block.all("lifecycle"))
    try:
        nodes = [each.node() for each in given if each]
    except Failure:
        return ["all"]
    entries = (one for each in nodes for one in (each.of if each.kind == "tuple" else [each]))
    return [str(each.of) for each in entries if each.kind in ("variable", "literal")]


def _declaration(resource: Resource, source: Input) -> Declaration:
    module, body, is_provider = resource.module, resource.body, resource.block.type == "provider"
    inputs, outputs = dict(resource.arguments), dict(resource.outputs)
    at, name = resource.block.at or module.at, ".".join(resource.block.labels[-1:])
    return Declaration(
        resource.address,
        # Modules call nearly everything "this", which would tell a reader nothing.
        module.location.keys[-1] if name == "this" and module.location.keys else name,
        source,
        f"terraform:{resource.type}",
        inputs,
        outputs,
        id=outputs.get("id"),
        parent=module.address or None,
        provider=None if is_provider else resource.provider_address,
        dependencies=sorted(resource.refs | _awaited(module, body)),
        property_dependencies={key: sorted(each.refs) for key, each in body.cells.items() if each.refs},
        external=resource.is_data,
        guarded=_is_guarded(resource.block, body),
        ignored=_ignored(resource.block),
        is_borrowed=not module.location.is_editable,
        position=at,
        origin=Written(body, at),
        secrets={
            key: found for key in inputs if (found := _secrets_in(inputs[key], body.cells[key].secrets))
        },
        doubt=resource.doubt or module.doubt,
    )


def _secrets_in(value: object, secrets: Iterable[str]) -> list[str]:
    texts = [each for each in leaves(value) if isinstance(each, str)] if secrets else []
    return sorted(
        one for one in secrets if any(one in each or json.dumps(one)[1:-1] in each for each in texts)
    )


def _call(module: Module, call: Body, source: Input, declared: dict[str, list[Declaration]]) -> Declaration:
    """`declared` is by address, and has each identity by its name too."""
    assert module.parent
    refs = _awaited(module.parent, call)
    if module.location.problem:
        given = Cell(module.account, module.address, module.at, call.fields)
        given.get()
        refs = refs | given.refs
        # An identity may be passed by its name alone.
        cells = (each for key, each in call.cells.items() if _ARGUMENT_OF_IDENTITIES.search(key))
        names = (one for each in cells for one in leaves(each.value) if isinstance(one, str))
        passed = [one for key in (*sorted(given.refs), *names) for one in declared.get(key, ())]
        _account_for_unread(module, call, passed, source)
    elif module.configuration.folder == NOTHING and any(map(_ARGUMENT_OF_ACCESS.fullmatch, call.cells)):
        _pass_over(module, "is given a policy, and is not downloaded", source)
    return Declaration(
        module.address,
        call.block.labels[0],
        source,
        "terraform:module",
        {"source": module.location.source},
        parent=module.parent.address or None,
        dependencies=sorted(refs),
        position=module.at,
    )


def _title(module: Module) -> str:
    name = ".".join(f"module.{each}" for each in module.location.keys) or "a module"
    return f"{name} ({module.location.source})" if module.location.source else name


def _pass_over(module: Module, why: str, source: Input) -> None:
    """It has no part in a login, but it may give access."""
    skipped = Skipped(f"{module.at}: {_title(module)}", "folder", f"a module that {why}", is_deployed=True)
    source.skipped += [] if skipped in source.skipped else [skipped]


def _account_for_unread(module: Module, call: Body, given: list[Declaration], source: Input) -> None:
    location, name = module.location, _title(module)
    identities = [each for each in given if _IDENTITY.fullmatch(each.type)]
    is_named_so = _OF_LOGINS.search(" ".join([location.source, *location.keys[-1:]]).lower())
    is_given_so = any(map(_ARGUMENT_OF_LOGINS.search, call.cells)) or any(
        _CLUSTER.search(each.type) for each in given
    )
    # What a module of the user's own holds cannot be told from its name.
    if location.source and not is_local(location.source) and not (identities or is_named_so or is_given_so):
        _pass_over(module, location.problem.partition(";")[0], source)
        return
    module.account.note(module.at, f"{name} {location.problem}")
    # It may declare what the root seems to lack.
    source.partial = True
    for each in identities:
        each.doubt = each.doubt or f"{each.ref} is passed to {name}, which {location.problem}"


def _bridge(root: Root, declarations: list[Declaration]) -> None:
    """What waits for a resource that is not declared, such as a `null_resource`, waits for what that does."""
    declared = {each.ref for each in declarations}
    beyond: dict[str, set[str]] = {}
    others = root.by_address
    for declaration in declarations:
        found, pending = set(declaration.dependencies), list(declaration.dependencies)
        for ref in pending:
            if ref not in declared and ref in others:
                if ref not in beyond:
                    beyond[ref] = others[ref].refs | _awaited(others[ref].module, others[ref].body)
                pending += beyond[ref] - found
                found |= beyond[ref]
        declaration.dependencies = sorted(found)
