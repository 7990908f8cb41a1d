site_name: kubeauth
site_description: Find the failing Kubernetes or cloud login before the deploy.
site_dir: dist/site
use_directory_urls: false  # so that the site also opens from a folder
exclude_docs: /generate/
extra_css: [style.css]

theme:
  name: readthedocs
  highlightjs: false  # it comes from another site
  navigation_depth: 3

markdown_extensions:
  - sane_lists
  - toc: {permalink: true}

# With --strict, each warning fails the build.
validation:
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Contents: README.md
  - Getting started: getting-started.md
  - Fix a login:
      - guides/troubleshooting.md
      - guides/doctor.md
  - Check a repository:
      - guides/check.md
      - guides/check-in-ci.md
      - guides/terraform.md
      - guides/gitops.md
      - guides/pulumi-programs.md
      - guides/operators.md
  - See who has access:
      - guides/who-can.md
      - guides/graph.md
      - guides/diff.md
      - guides/policy-tests.md
  - Build with components:
      - guides/identities.md
      - guides/aws.md
      - guides/azure.md
      - guides/gcp.md
      - guides/ci.md
      - guides/cluster-access.md
      - guides/providers.md
      - guides/external-dns.md
      - guides/mounted-secrets.md
      - guides/encryption-keys.md
      - guides/encryption-config.md
      - guides/tokens.md
      - guides/bootstrap-tokens.md
      - guides/node-passwords.md
      - guides/adoption.md
      - guides/edits.md
      - guides/other-languages.md
      - guides/testing.md
      - guides/sandbox.md
  - Reference:
      - reference/components/README.md
      - reference/components/aws.md
      - reference/components/azure.md
      - reference/components/gcp.md
      - reference/components/kubernetes.md
      - reference/grants-aws.md
      - reference/commands.md
      - reference/rules.md
      - reference/terms.md
      - reference/inputs.md
      - reference/reports.md
      - reference/upgrades.md
      - reference/benchmarks.md
  - Explanation:
      - explanation/logins.md
      - explanation/access.md
      - explanation/access-clouds.md
      - explanation/verified.md
  - Work on kubeauth:
      - guides/development.md
      - guides/releases.md
      - explanation/architecture.md
