import base64
import hashlib
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

import pulumi
import pulumi_random
import pulumiverse_time
from pulumi import Input, Output
from typing_extensions import NotRequired, TypedDict

from kubeauth import pulumi_internals
from kubeauth.component import earlier_state
from kubeauth.component.children import Child, Children
from kubeauth.component.earlier_state import Place, Record, State
from kubeauth.component.key_guards import is_released
from kubeauth.component.keywords import Keywords
from kubeauth.component.lineage import Component
from kubeauth.component.outputs import is_pending
from kubeauth.facts import values
from kubeauth.facts.kubernetes import encryption_config, encryption_steps
from kubeauth.facts.kubernetes.encryption_config import KEY_SIZES, KMS
from kubeauth.facts.kubernetes.encryption_steps import PLAINTEXT, RETIRED, STAGES, WRITE, Key, Mark, Step
from kubeauth.facts.values import Invalid
from kubeauth.kubernetes.parts import encryption_history
from kubeauth.kubernetes.parts.encryption_history import TRIGGER, History

Stage = Literal["read", "write", "retired"]
_SEED_LENGTH = 64
_GIVEN = "given"
_key_name = values.matching(
    r"(?!.*::)[A-Za-z0-9][\w.:+-]{0,62}", "a key's name", "Use up to 63 letters, digits and `._:+-`."
)


class EncryptionKey(TypedDict):
    name: str
    """Stored with every object that the key encrypts."""
    stage: Stage
    provider: NotRequired[Literal["secretbox", "aescbc", "aesgcm", "kms"]]
    """Default: `"secretbox"`."""
    secret: NotRequired[Input[str]]
    """Base64 of a key that the cluster already uses. Default: generated once, kept in state."""
    endpoint: NotRequired[str]
    """For `"kms"`: the socket of a KMS v2 plugin, `unix:///PATH`."""
    timeout: NotRequired[str]
    """For `"kms"`. Default: the API server's, `"3s"`."""


class EncryptionConfig(Component):
    """The file for an API server's `--encryption-provider-config`, with keys that rotate in checked steps.

    :param keys: Every key that there has ever been, oldest first, each at the stage `"read"`, `"write"` or
        `"retired"`. Exactly one is at `"write"`, unless `plaintext` is.
    :param resources: What is encrypted, like `["secrets", "configmaps"]`, or `["*.*"]` for everything. It
        can only grow. Default: `["secrets"]`.
    :param plaintext: Whether unencrypted objects can be `"read"`, or no longer (`"retired"`). `"write"`
        encrypts nothing yet, for the first deploy to a cluster with several API servers. Default: `"read"`.
    :param evidence: The line that `kubeauth keys` printed. A deploy that retires a key or `plaintext` needs
        it. Default: none.
    :param release: Lifts the protection, so that a later update can delete every key. Default: `False`.
    :param children: Options and overrides for `keys/NAME`, `created`, and all of `steps`. Default: none.
    """

    yaml: Output[str]
    """The file; a secret."""
    sha256: Output[str]
    """The file's digest, as `sha256sum` and the API server's metrics give it."""
    step: int
    """Counts the configurations that there have been, this one included."""
    keys: dict[str, pulumi_random.RandomPassword]
    """Child. The resource that holds each local key in the state, by the key's name."""
    steps: list[pulumiverse_time.Static]
    """Child. The record of each configuration."""
    created: pulumiverse_time.Static
    """Child. Records that the component has been deployed."""

    def __init__(
        self,
        name: str,
        *,
        keys: Sequence[EncryptionKey],
        resources: Sequence[str] = ("secrets",),
        plaintext: Stage = "read",
        evidence: str | None = None,
        release: bool = False,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        self._keywords = keywords = Keywords(self, name)
        step, given = _declared(keywords, keys, resources, plaintext)
        if evidence is not None:
            keywords.plain("evidence", evidence, values.any_text, secret=True)
        has_state, is_preview = pulumi_internals.has_engine(), pulumi.runtime.is_dry_run()
        key_children = [f"keys/{key.name}" for key in step.keys if key.provider != KMS]
        self._children = Children(keywords, children, [*key_children, "created", "steps"])
        history = History()
        # Before anything is registered, so that a refused step leaves the state as it was.
        if has_state and not is_preview:
            self._refuse_skipped_checkpoints()
            history = encryption_history.read(keywords, name, opts)
            self._check(history, step, given, evidence)

        super().__init__(encryption_history.TYPE, name, opts)
        self._is_protected = not is_released(keywords, release)
        self.created = pulumiverse_time.Static(f"{name}-created", opts=self._kept("created"))
        if has_state and is_preview:
            if pulumi_internals.wait(self.created.id.is_known()):
                history = encryption_history.read(keywords, name, opts)
            self._check(history, step, given, evidence)

        last = history.last
        recorded = last.fingerprints if last else {}
        self.keys = {}
        secrets = {
            key.name: self._declare_key(name, key, given.get(key.name), recorded.get(key.name))
            for key in step.keys
            if key.provider != KMS
        }
        records: list[Input[str]] = [*history.records]
        if step != last:
            records.append(Output.from_input(_record(step, recorded, secrets, self.urn)))
        self.steps = [
            pulumiverse_time.Static(
                f"{name}-step-{number}", triggers={TRIGGER: record}, opts=self._kept("steps", "triggers")
            )
            for number, record in enumerate(records, 1)
        ]
        self.step = len(records)
        # Through the step's own output, so that no file is emitted before its step is in state.
        file = keywords.derive(
            "this step", partial(_file, step, self.step), secrets, records[-1], self.steps[-1].rfc3339
        )
        self.yaml = Output.secret(file)
        self.sha256 = Output.unsecret(self.yaml.apply(lambda text: hashlib.sha256(text.encode()).hexdigest()))
        self._warn(last, step)
        self.register_outputs({"step": self.step, "sha256": self.sha256})

    def _kept(self, key: str, *unchanging: str) -> pulumi.ResourceOptions:
        own = pulumi.ResourceOptions(protect=self._is_protected, ignore_changes=list(unchanging))
        return self._children.options(key, own=own)

    @classmethod
    async def _comes_after(
        cls, earlier: State, places: list[Place], given: Mapping[str, Any]
    ) -> list[Record]:
        return [] if earlier.first_at(places) else earlier.of_type(encryption_history.TYPE)

    def _refuse_skipped_checkpoints(self) -> None:
        if earlier_state.skips_checkpoints():
            self._keywords.refuse(
                "PULUMI_SKIP_CHECKPOINTS", "is set, so a key could be in use before it is saved", "Unset it."
            )

    def _check(self, history: History, step: Step, given: Mapping[str, object], evidence: str | None) -> None:
        last, derive = history.last, self._keywords.derive
        if last is None:
            derive("this step", partial(encryption_steps.check_first, step))
        else:
            derive("this step", partial(encryption_steps.check_next, last, history.last_mark, step, evidence))
        local = [key.name for key in step.keys if key.provider != KMS]
        for name in history.stored_keys:
            if name not in local:
                self._keywords.refuse(
                    "keys", f"lacks the local key {name!r}, which an unfinished update made", "Put it back."
                )
        for name in last.fingerprints if last else ():
            if step.stages[name] != RETIRED and name not in (*history.stored_keys, *given):
                self._keywords.refuse(
                    f"the key {name!r}",
                    "is missing from the stack's state",
                    "Give its secret, from the file on a control plane node.",
                )

    def _declare_key(self, name: str, key: Key, given: Input[str] | None, recorded: str | None) -> Input[str]:
        label = f"the key {key.name!r}"
        expected = None if key.stage == RETIRED else recorded
        if given is not None:
            given = self._keywords.derive(label, partial(_unchanged, recorded), given)
        # Not RandomBytes: its id is the key itself, and an id cannot be a secret.
        self.keys[key.name] = holder = pulumi_random.RandomPassword(
            f"{name}-key:{key.name}",
            length=_SEED_LENGTH,
            special=False,
            keepers={_GIVEN: Output.secret("" if given is None else given)},
            opts=self._kept(f"keys/{key.name}", "keepers", "length", "special").merge(
                pulumi.ResourceOptions(additional_secret_outputs=["keepers"])
            ),
        )
        return self._keywords.derive(label, partial(_secret, expected), holder.result, holder.keepers, given)

    def _warn(self, last: Step | None, step: Step) -> None:
        if step.plaintext == WRITE:
            self._keywords.warn(
                f"{PLAINTEXT}='write' encrypts nothing. Once every API server has this file, let a key write."
            )
        elif last and encryption_steps.covers_more(last, step):
            self._keywords.warn(
                "more resources are encrypted now, and an API server cannot read those until it has this "
                "file. Give it to all of them together."
            )


def _declared(
    keywords: Keywords, keys: object, resources: object, plaintext: object
) -> tuple[Step, dict[str, Input[str]]]:
    """The step, and the secrets that were given."""
    parsed, given = [], {}
    for index, item in enumerate(keywords.plain("keys", keys, values.sequence, secret=True)):
        label = f"keys[{index}]"
        entry = keywords.plain(label, item, _entry, secret=True)
        key = Key(
            keywords.plain(f"{label}.name", entry["name"], _key_name, secret=True),
            keywords.plain(f"{label}.stage", entry["stage"], values.one_of(STAGES)),
            keywords.plain(f"{label}.provider", entry["provider"], values.one_of([*KEY_SIZES, KMS])),
            *(
                keywords.plain(f"{label}.{part}", entry.get(part, ""), values.any_text)
                for part in ("endpoint", "timeout")
            ),
        )
        parsed.append(key)
        if "secret" in entry:
            parse = partial(_given_secret, key.provider)
            given[key.name] = keywords.parse(f"{label}.secret", entry["secret"], parse, secret=True)
    if not parsed:
        keywords.refuse("keys", "is empty", "Give one, like {'name': 'k1', 'stage': 'write'}.")
    if is_pending(resources):
        keywords.refuse("resources", "holds an Output", "Give plain values: each step is checked at once.")
    step = Step(
        tuple(sorted(keywords.plain("resources", resources, values.list_of(values.text)))),
        tuple(parsed),
        keywords.plain("plaintext", plaintext, values.one_of(STAGES)),
    )
    keywords.derive("keys", partial(encryption_steps.check_alone, step))
    any_secret = base64.b64encode(bytes(32)).decode()
    for problem in encryption_config.problems(step.document({key.name: any_secret for key in step.keys})):
        if not (step.plaintext == WRITE and problem.effect == "plaintext" and "providers" in problem.path):
            effect = "be refused by the API server" if problem.effect == "refused" else "leave plaintext"
            keywords.refuse(
                "the file",
                f"would {effect}: {problem.path} has {problem.actual}",
                f"Give {problem.expected}.",
            )
    return step, given


def _entry(value: object) -> dict[str, object]:
    entry = values.record(value, ["name", "stage"], ["provider", "secret", "endpoint", "timeout"])
    entry.setdefault("provider", "secretbox")
    is_kms = entry["provider"] == KMS
    for part in ["secret"] if is_kms else ["endpoint", "timeout"]:
        if part in entry:
            raise Invalid(
                f"has {part}, which is {'not' if is_kms else 'only'} for provider 'kms'", "Remove it."
            )
    return entry


def _given_secret(provider: str, value: object) -> str:
    secret = values.text(value).strip()
    if fault := encryption_config.secret_fault(provider, secret):
        raise Invalid(f"is {fault}", f"Give {encryption_config.expected_secret(provider)}.")
    return secret


def _unchanged(fingerprint: str | None, secret: str) -> str:
    if fingerprint not in (None, encryption_steps.fingerprint(secret)):
        raise Invalid(
            "has another secret than it had",
            "Leave secret out, since the state keeps the first. For a new secret, add a new key.",
        )
    return secret


def _secret(
    recorded: str | None, seed: str | None, keepers: Mapping[str, str] | None, given: str | None
) -> str:
    if not seed:
        raise Invalid("was not created", "Update the whole component, without --target.")
    stored = (keepers or {}).get(_GIVEN) or base64.b64encode(hashlib.sha256(seed.encode()).digest()).decode()
    if recorded not in (None, encryption_steps.fingerprint(stored)):
        raise Invalid("is not the one that earlier steps used", "Import a state from before it was replaced.")
    if given is not None:
        _unchanged(encryption_steps.fingerprint(stored), given)
    return stored


async def _record(
    step: Step, recorded: Mapping[str, str], secrets: Mapping[str, Input[str]], urn: Output[str]
) -> Any:
    """Awaited, not applied: a step that depended on the keys would leave the state together with one."""
    known: Any = await Output.from_input(dict(secrets)).future()
    if known is None:
        return pulumi.UNKNOWN
    fingerprints = {name: encryption_steps.fingerprint(each) for name, each in known.items()}
    return step.record(fingerprints | dict(recorded), str(await urn.future()))


def _file(step: Step, number: int, secrets: Mapping[str, str], record: str, recorded_at: str | None) -> str:
    if not recorded_at:
        raise Invalid("was not recorded", "Update the whole component, without --target.")
    return encryption_steps.render(step, Mark.of(number, record, recorded_at), secrets)
