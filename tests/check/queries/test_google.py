"""Who may do what in Google Cloud."""

import pytest

from asking import access_in, answers, asked, who_can
from cloud_grants import NUMBER, POOL, POOL_PATH, PROJECT, Google, email, gained, rights
from kubeauth.check.resources import InputError

READ, VIEWER, ACCESSOR = (
    "storage.objects.get gs://shop-files",
    "storage.objectViewer",
    "secretmanager.secretAccessor",
)
DB = f"projects/{PROJECT}/secrets/db"
SECRET = f"secretmanager.versions.access {DB}"
RING = f"projects/{PROJECT}/locations/eu/keyRings/main"
API, OPS = (f"GoogleServiceAccount/{email(each)}" for each in ("api", "ops"))
POD, ANN, DEVS = "ServiceAccount/shop/api", "GooglePrincipal/user:ann@example.com", "group:devs@example.com"
MEMBER, PRINCIPAL = f"serviceAccount:{POOL}[shop/api]", f"principal://{POOL_PATH}/subject/ns/shop/sa/api"
NAMESPACE, EVERYONE = f"principalSet://{POOL_PATH}/namespace/shop", "principalSet://goog/public:all"
CLUSTER = (
    f"principalSet://{POOL_PATH}/kubernetes.cluster/https://container.googleapis.com/v1/projects/{PROJECT}"
)
YES, MAYBE = {API: "yes"}, {API: "unknown"}
IN_REPORTS = 'resource.name.startsWith("projects/_/buckets/shop-files/objects/reports/")'
GET_OBJECTS = "storage.googleapis.com/objects.get"


def reader(member="api", condition=None, **cluster):
    return Google(**cluster).grant(member, VIEWER, condition, bucket="shop-files")


def on_project(role, condition=None):
    return Google().grant("api", role, condition, project=PROJECT)


def in_folder(**on):
    export = Google().project(folderId="11")
    export.add(
        "gcp:organizations/folder:Folder", "shops", {"parent": "organizations/7"}, {"name": "folders/11"}
    )
    return export.grant("api", VIEWER, **on)


def custom(*permissions, **more):
    inputs = {"roleId": "own", "project": PROJECT, "permissions": list(permissions), **more}
    return on_project(f"projects/{PROJECT}/roles/own").add(
        "gcp:projects/iAMCustomRole:IAMCustomRole", "own", inputs
    )


def with_binding():
    inputs = {
        "bucket": "shop-files",
        "role": f"roles/{VIEWER}",
        "members": [f"serviceAccount:{email('ops')}"],
    }
    return reader().add("gcp:storage/bucketIAMBinding:BucketIAMBinding", "only", inputs)


def in_group():
    export = reader(DEVS).add(
        "gcp:cloudidentity/group:Group", "devs", {"groupKey": {"id": DEVS[6:]}}, id="groups/1"
    )
    member = {"group": "groups/1", "preferredMemberKey": {"id": email("api")}}
    return export.add("gcp:cloudidentity/groupMembership:GroupMembership", "member", member)


def on_nodes(mode, scope="cloud-platform"):
    nodes = {"serviceAccount": email("api"), "oauthScopes": [scope], "workloadMetadataConfig": {"mode": mode}}
    return reader(nodeConfig=nodes)


def over_api(role):
    return reader().grant("ops", role, account="api")


CASES = {
    "on the bucket": (READ, reader(), YES),
    "by its full name": (
        "storage.objects.get //storage.googleapis.com/projects/_/buckets/shop-files",
        reader(),
        YES,
    ),
    "by its label": ("storage.objects.get files", reader(), YES),
    "on another bucket": (f"{READ}2", reader(), {}),
    "another permission": ("storage.objects.create gs://shop-files", reader(), {}),
    "any of several": ("storage.objects.* *", reader(), YES),
    "a role on the wrong kind": (f"resourcemanager.projects.get projects/{PROJECT}", reader(), {}),
    "on a part": (f"storage.objects.get projects/{PROJECT}", reader(), MAYBE),
    "from the project": (READ, on_project(VIEWER), YES),
    "a bucket of no known project": (f"{READ}2", on_project(VIEWER), MAYBE),
    "from another project": (READ, Google().grant("api", VIEWER, project="labs"), {}),
    "by the project's number": (
        f"secretmanager.versions.access projects/{NUMBER}/secrets/db/versions/1",
        on_project(ACCESSOR).project(),
        YES,
    ),
    "on a secret": (SECRET, Google().grant("api", ACCESSOR, secret=DB), YES),
    "on its namesake": (SECRET, Google().grant("api", ACCESSOR, secret=DB.replace("prod", "test")), {}),
    "from a key ring": (
        f"cloudkms.cryptoKeyVersions.useToDecrypt {RING}/cryptoKeys/k",
        Google().grant("api", "cloudkms.cryptoKeyDecrypter", ring=RING),
        YES,
    ),
    "from a folder": (READ, in_folder(folder="folders/11"), YES),
    "from the organization": (READ, in_folder(organization="7"), YES),
    "from another folder": (READ, in_folder(folder="folders/12"), {}),
    "from an undeclared folder": (READ, Google().grant("api", VIEWER, folder="folders/12"), MAYBE),
    "a viewer reads no secret": (SECRET, on_project("viewer"), {}),
    "a viewer by the bucket's defaults": (READ, on_project("viewer"), MAYBE),
    "a viewer by the bucket's policy": (
        READ,
        on_project("viewer").grant(f"projectViewer:{PROJECT}", VIEWER, bucket="shop-files"),
        YES | {f"GooglePrincipal/projectViewer:{PROJECT}": "yes"},
    ),
    "a role outside the table": (READ, on_project("storage.expressModeUserAccess"), MAYBE),
    "one that keeps to its service": (READ, on_project("redis.viewer"), {}),
    "a custom role": (READ, custom("storage.objects.get"), YES),
    "one without it": (READ, custom("storage.objects.list"), {}),
    "a disabled one": (READ, custom("storage.objects.get", stage="DISABLED"), {}),
    "a new permission": ("storage.objects.teleport! *", reader(), MAYBE),
    "a condition that holds": (f"{READ}/reports/a.csv", reader(condition=IN_REPORTS), YES),
    "one that does not": (f"{READ}/other/a.csv", reader(condition=IN_REPORTS), {}),
    "one that holds in part": (READ, reader(condition=IN_REPORTS), MAYBE),
    "one on a secret": (
        SECRET,
        on_project(ACCESSOR, f'resource.name.startsWith("projects/{NUMBER}/secrets/web")'),
        {},
    ),
    "one above the project": (
        SECRET,
        Google()
        .grant("api", ACCESSOR, 'resource.name.startsWith("projects/5/secrets/db")', folder="11")
        .project(folderId="11"),
        {},
    ),
    "one on the time": (READ, reader(condition='request.time < timestamp("2030-01-01T00:00:00Z")'), MAYBE),
    "against a binding": (READ, with_binding(), MAYBE | {OPS: "yes"}),
    "denied": (READ, reader().deny(EVERYONE, GET_OBJECTS), {}),
    "denied something else": (READ, reader().deny(EVERYONE, "storage.googleapis.com/*.delete"), YES),
    "denied to others": (READ, reader().deny("principal://goog/subject/ann@example.com", GET_OBJECTS), YES),
    "denied to a group": (
        READ,
        reader().deny("principalSet://goog/group/devs@example.com", GET_OBJECTS),
        MAYBE,
    ),
    "excepted": (
        READ,
        reader().deny(
            EVERYONE,
            GET_OBJECTS,
            exceptionPrincipals=[f"principal://iam.googleapis.com/projects/-/serviceAccounts/{email('api')}"],
        ),
        YES,
    ),
    "public": (READ, reader("allUsers"), dict.fromkeys(["Anyone/allUsers", API, OPS, POD], "yes")),
    "through a group": (READ, in_group(), YES | {f"GooglePrincipal/{DEVS}": "yes"}),
    "through a domain": (
        READ,
        reader("domain:example.com").grant("user:Ann@example.com", "browser", project=PROJECT),
        {ANN: "yes", "GooglePrincipal/domain:example.com": "yes"},
    ),
    "an account itself": (READ, reader(PRINCIPAL), {POD: "yes"}),
    "with a wrong number": (READ, reader(PRINCIPAL.replace(NUMBER, "5")).project(), {}),
    "an undeclared account": (READ, reader(f"{PRINCIPAL}2"), {f"{POD}2": "yes"}),
    "a namespace": (
        READ,
        reader(NAMESPACE).account("web/ui"),
        {POD: "yes", f"GooglePrincipal/{NAMESPACE}": "yes"},
    ),
    "as a Google account": (
        READ,
        reader().grant(MEMBER, "iam.workloadIdentityUser", account="api"),
        YES | {POD: "yes, indirect"},
    ),
    "by tokens": (READ, over_api("iam.serviceAccountTokenCreator"), YES | {OPS: "yes, indirect"}),
    "by a key": (READ, over_api("iam.serviceAccountKeyAdmin"), YES | {OPS: "yes, indirect"}),
    "by its policy": (READ, over_api("iam.serviceAccountAdmin"), YES | {OPS: "yes, indirect"}),
    "by actAs": (READ, over_api("iam.serviceAccountUser"), YES | {OPS: "unknown, indirect"}),
    "not by looking": (READ, over_api("iam.serviceAccountViewer"), YES),
    "by tokens in the project": (
        READ,
        reader().grant("ops", "iam.serviceAccountTokenCreator", project=PROJECT),
        YES | {OPS: "yes, indirect"},
    ),
    "by the project's policy": (
        SECRET,
        on_project("resourcemanager.projectIamAdmin"),
        {API: "yes, indirect"},
    ),
    "as the node": (READ, on_nodes("GCE_METADATA"), YES | {POD: "yes, indirect"}),
    "with narrow scopes": (READ, on_nodes("GCE_METADATA", "logging.write"), YES | {POD: "unknown, indirect"}),
    "not behind the metadata server": (READ, on_nodes("GKE_METADATA"), YES),
}


@pytest.mark.parametrize("case", CASES)
def test_who_can(case):
    question, export, expected = CASES[case]
    found = who_can(question, export)
    assert {title: each for title, each in found.items() if "system:" not in title} == expected


@pytest.mark.parametrize(
    ("member", "clusters"),
    [(PRINCIPAL, ["prod", "test"]), (f"{CLUSTER}/locations/europe-west1/clusters/test", ["test"])],
)
def test_the_clusters_of_one_project_share_a_pool(member, clusters):
    export = reader(member).cluster("test").account("shop/api", "test")
    ways = access_in(export.cluster("labs", "labs").account("shop/api", "labs")).who_can(asked(READ))
    assert [each.subject.within for each in ways if each.subject.title == POD] == clusters


@pytest.mark.parametrize(
    ("question", "advice"),
    [
        ("storage.object.get *", "Did you mean 'storage.objects.get'"),
        ("storage.objects.get gs://", "is not the name of a resource"),
        ("storage.objects.get gs://shop-files/a*b", "has a wildcard in a name"),
        (SECRET.replace("secrets/", "secret/"), "Did you mean 'secrets'"),
        (f"storage.objects.get {DB}", "is not a permission on a resource such as"),
        ("storage.objects.get shop-flies", "Did you mean 'shop-files'"),
    ],
)
def test_a_slip_in_the_question_is_an_error(question, advice):
    with pytest.raises(InputError, match=advice):
        answers(access_in(reader()), question)


@pytest.mark.parametrize(("name", "notes"), [("shop-files", 0), ("shop-fiels", 1)])
def test_a_resource_that_no_input_names_is_pointed_out(name, notes):
    found = access_in(Google()).notes(asked(f"storage.objects.get gs://{name}/a"))
    assert ["Did you mean gs://shop-files?" in each for each in found] == [True] * notes


def test_a_permission_that_a_role_spells_exists():
    assert answers(access_in(custom("run.jobs.run")), "run.jobs.run *") == YES


def test_the_same_access_in_another_form_is_no_gain():
    own = custom(
        "secretmanager.versions.access", "resourcemanager.projects.get", "resourcemanager.projects.list"
    )
    assert rights(own) == rights(on_project(ACCESSOR))
    assert gained(on_project("storage.admin"), reader()) == []
    assert "storage.objects.get" in gained(reader(), on_project(VIEWER))


def test_a_removed_deny_or_condition_is_a_gain():
    assert gained(reader().deny(EVERYONE, GET_OBJECTS), reader()) == ["storage.objects.get"]
    assert "storage.objects.get" in gained(reader(condition=IN_REPORTS), reader())
    assert gained(reader(), reader(condition=IN_REPORTS)) == []


def test_what_a_role_has_beyond_the_data_is_a_gain_too():
    assert gained(on_project("storage.admin"), on_project("run.invoker")) == ["the rest of roles/run.invoker"]
    assert gained(on_project("editor"), on_project("viewer")) == []
