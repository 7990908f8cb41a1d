"""Components among the user's own resources, providers and secrets."""

import time

import pytest

pytestmark = pytest.mark.thorough

IRSA = "aws.IrsaRole('api', oidc_provider_arn=OIDC, namespace=NS, service_account='api', {})\n".format
KEY = "import pulumi_aws; key = aws.EksEncryptionKey('prod')\n"


def test_a_resource_under_a_child_is_not_checked_as_that_child(edits):
    declared = f"""
        import pulumi_aws
        made = {IRSA("")}
        pulumi_aws.iam.User("mine", opts=ResourceOptions(parent=made.service_account))
    """
    edits.release(declared)
    assert edits.up(declared) == []


def test_a_secret_annotation_stays_secret_when_the_account_changes(edits):
    secret = "service_account_annotations={'hook': pulumi.Output.secret('canary')}"
    edits.release(IRSA(secret))
    assert "canary" not in edits.program.pulumi("stack", "export")
    edits.up(IRSA(secret + ", service_account_labels={'team': 'shop'}"))
    assert "canary" not in edits.program.pulumi("stack", "export")


def test_external_dns_adopts_a_namespace_by_its_name(edits, live, namespace):
    edits.release("k8s.core.v1.Namespace('mine', metadata={'name': NS + '-dns'})")
    edits.up("""
        aws.ExternalDnsWithRole(
            "dns", oidc_provider_arn=OIDC, owner_id="blue", zones=[{"id": "Z1", "domain": "example.com"}],
            namespace=NS + "-dns", skip_await=True, children={"namespace": {"was": "mine"}},
        )
    """)
    assert live("namespace", f"{namespace}-dns")["status"]["phase"] == "Active"


def test_an_account_is_not_kept_without_its_provider(edits, live):
    cluster = "cluster = k8s.Provider('cluster', kubeconfig=open(os.environ['KUBECONFIG']).read())\n"
    given, external = "opts=ResourceOptions(providers=[cluster]), ", "service_account_mode='external'"
    edits.release(cluster + IRSA(given))
    uid = live("serviceaccount", "api")["metadata"]["uid"]
    edits.refused(cluster + IRSA(external), "no longer has the provider")
    edits.up(cluster + IRSA(given + external))
    edits.up(IRSA(external))
    assert live("serviceaccount", "api")["metadata"]["uid"] == uid


def test_a_program_can_wait_for_its_key(edits):
    declared = KEY + "pulumi_aws.get_caller_identity(id=key.key.arn)"
    edits.release(declared)
    started = time.monotonic()
    edits.write(declared).up()
    assert time.monotonic() - started < 100


def test_a_key_lets_the_user_put_a_namesake_under_it(edits):
    declared = KEY + "pulumi_aws.iam.User('prod', opts=ResourceOptions(parent=key))"
    edits.release(declared)
    assert edits.up(declared) == []


def test_a_namespace_given_as_an_output_stays_the_resource_that_it_was(edits):
    declared = """
        dns = aws.ExternalDnsWithRole(
            "dns", oidc_provider_arn=OIDC, owner_id="blue", zones=[{"id": "Z1", "domain": "example.com"}],
            namespace=pulumi.Output.concat(NS, "-dns"), skip_await=True,
        )
        under = ResourceOptions(parent=dns.namespace_resource)
        k8s.core.v1.ConfigMap("mine", metadata={"namespace": dns.namespace}, opts=under)
    """
    edits.release(declared)
    assert [step for step in edits.up(declared) if step[0] != "update"] == []


def test_a_key_follows_the_alias_of_the_users_component(edits):
    def declared(name, aliases):
        opts = f"ResourceOptions(aliases={aliases})"
        team = f"team = pulumi.ComponentResource('my:index:Team', {name!r}, None, {opts})"
        return f"{team}\naws.EksEncryptionKey('{name}-etcd', opts=ResourceOptions(parent=team))"

    edits.release(declared("old", "[]"))
    assert edits.up(declared("new", "[pulumi.Alias(name='old')]")) == []


def test_a_guard_follows_the_alias_of_a_grandparent(edits):
    def declared(name, aliases, owner):
        return f"""
            def under(parent, type, name, **options):
                return pulumi.ComponentResource(type, name, None, ResourceOptions(parent=parent, **options))

            site = under(None, "my:index:Site", {name!r}, aliases={aliases})
            aws.ExternalDnsWithRole(
                "{name}-team-dns", oidc_provider_arn=OIDC, owner_id={owner!r}, namespace=NS + "-dns",
                zones=[{{"id": "Z1", "domain": "example.com"}}], skip_await=True,
                opts=ResourceOptions(parent=under(site, "my:index:Team", "{name}-team")),
            )
        """

    edits.write(declared("old", [], "blue")).up()
    edits.refused(declared("new", "[pulumi.Alias(name='old')]", "green"), "previous_owner_id", preview=True)
    assert edits.up(declared("new", "[pulumi.Alias(name='old')]", "blue")) == []


def test_a_refresh_brings_back_an_account_that_is_edited_too(edits, clients, namespace, live):
    edits.write(IRSA("")).up()
    clients.kubectl("delete", "serviceaccount", "api", "-n", namespace)
    edits.write(IRSA("service_account_labels={'team': 'shop'}")).pulumi("up", "--yes", "--refresh")
    assert live("serviceaccount", "api")["metadata"]["labels"] == {"team": "shop"}


@pytest.mark.both_clis
def test_a_refresh_does_not_bring_back_an_account_that_was_only_kept(edits, clients, namespace, live):
    edits.release(IRSA(""))
    edits.up(IRSA("service_account_mode='external'"))
    edits.program.up()
    clients.kubectl("delete", "serviceaccount", "api", "-n", namespace)
    edits.program.pulumi("up", "--yes", "--refresh")
    assert live("serviceaccount", "api") is None
    assert edits.program.planned() == set()


def test_the_identifier_from_a_secret_server_stays_secret(edits):
    declared = """
        authority = open(sandbox("CA_FILE")).read()
        server = pulumi.Output.secret("https://127.0.0.1:{}")
        gcp.GkeProvider("gke", server=server, certificate_authority=authority)
    """.format
    edits.release(declared(1))
    assert "127.0.0.1:" not in edits.program.pulumi("stack", "export")
    edits.write(declared(2)).up()
    assert "127.0.0.1:" not in edits.program.pulumi("stack", "export")
