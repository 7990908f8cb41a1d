"""What the Secrets Store CSI components of all clouds share: the class, and what a pod needs to use it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pulumi
from pulumi import Input, Output
from pulumi_kubernetes.apiextensions import CustomResource

from kubeauth.component.bases.identity import WorkloadIdentity
from kubeauth.component.bases.secret_entries import Entry, parse_sync
from kubeauth.component.children import Children
from kubeauth.component.keywords import Keywords
from kubeauth.component.lineage import Component
from kubeauth.component.objects import NAMED_OBJECT
from kubeauth.component.outputs import after, lift
from kubeauth.facts.addons import secrets_store
from kubeauth.facts.kubernetes import names


@dataclass(frozen=True)
class Volume:
    """The keywords that say how a pod gets the files, checked."""

    class_name: Input[str]
    path: Input[str]
    synced: Mapping[str, Mapping[str, Any]]

    @classmethod
    def parse(
        cls,
        keywords: Keywords,
        name: str,
        entries: Sequence[Entry],
        *,
        class_name: object,
        mount_path: object,
        sync: object,
    ) -> "Volume":
        # A label, because it names the volume too.
        named = (
            keywords.parse("class_name (by default, the name)", name, names.label)
            if class_name is None
            else keywords.parse("class_name", class_name, names.label)
        )
        path = keywords.optional("mount_path", mount_path, secrets_store.mount_path)
        return cls(
            named,
            lift("/mnt/secrets/{}".format, named) if path is None else path,
            parse_sync(keywords, sync, [file for each in entries for file in each.files]),
        )


class MountedSecrets(Component):
    """The base of the components that mount secrets. A workload written against it runs on any cloud."""

    pod_volume: Output[dict[str, Any]]
    """The volume for the pod. A workload that uses it waits for the SecretProviderClass and the grants."""
    pod_volume_mount: Output[dict[str, Any]]
    """For each container that reads the files. Some container must have it, or nothing is synced."""
    mount_path: Output[str]
    class_name: Output[str]
    """The SecretProviderClass's name, for a chart that makes the volume. It waits as `pod_volume` does."""
    synced_secret_names: dict[str, Output[str]]
    """The names of the synced Secrets, by their keys in `sync`. They wait as `pod_volume` does."""
    secret_provider_class: CustomResource
    """Child. Tells the driver what to mount."""

    def _begin(
        self,
        token: str,
        name: str,
        identity: object,
        identities: tuple[type[WorkloadIdentity], ...],
        opts: pulumi.ResourceOptions | None,
    ) -> Keywords:
        """Registers the component, with the identity's providers wherever `opts` names no other."""
        if isinstance(identity, identities):
            opts = _with_providers_of(identity, opts or pulumi.ResourceOptions())
        super().__init__(token, name, opts)
        keywords = self._keywords
        if not isinstance(identity, identities):
            keywords.refuse(
                "identity",
                f"is of type {type(identity).__name__}",
                f"Give the {' or '.join(each.__name__ for each in identities)} that the pods run as.",
            )
        return keywords

    def _mount(
        self,
        name: str,
        identity: WorkloadIdentity,
        volume: Volume,
        children: Children,
        *,
        provider: str,
        parameters: Mapping[str, Input[str]],
        grants: Sequence[pulumi.Resource],
    ) -> None:
        """Declares the class once `grants` exist, and ends the component."""
        spec: dict[str, Any] = {"provider": provider, "parameters": dict(parameters)}
        if volume.synced:
            spec["secretObjects"] = list(volume.synced.values())
        made = self.secret_provider_class = CustomResource(
            name,
            api_version=secrets_store.API_VERSION,
            kind=secrets_store.KIND,
            metadata={"name": volume.class_name, "namespace": identity.namespace},
            spec=spec,
            opts=children.options("secret_provider_class", depends_on=grants, checks=[NAMED_OBJECT]),
        )
        # Not made from the grants: one that is deleted before it is replaced would take the workload along.
        self.class_name = after(volume.class_name, made)
        self.mount_path = Output.from_input(volume.path)
        self.pod_volume = self.class_name.apply(lambda named: secrets_store.volume(provider, named))
        self.pod_volume_mount = Output.from_input(
            lift(secrets_store.volume_mount, self.class_name, self.mount_path)
        )
        self.synced_secret_names = {key: after(key, made) for key in volume.synced}
        self.register_outputs(
            {
                "className": self.class_name,
                "podVolume": self.pod_volume,
                "podVolumeMount": self.pod_volume_mount,
            }
        )


def _with_providers_of(identity: WorkloadIdentity, opts: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
    """Otherwise a forgotten `opts` would put the class in whichever cluster the kubeconfig names."""
    holders = {
        "kubernetes": identity.service_account or identity,
        **dict.fromkeys(("azure-native", "gcp"), identity),
    }
    inherited = [each.get_provider(f"{package}:index:Any") for package, each in holders.items()]
    own = opts.providers.values() if isinstance(opts.providers, Mapping) else opts.providers or ()
    chosen = {each.package for each in (*own, opts.provider) if each}
    further = [each for each in inherited if each and each.package not in chosen]
    return opts.merge(pulumi.ResourceOptions(providers=further)) if further else opts
