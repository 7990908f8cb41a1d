title: Google Cloud refuses a pod or a CI job
symptoms:
  - message: "`Permission 'iam.serviceAccounts.getAccessToken' denied on resource`"
    signs:
      - iam serviceaccounts (getaccesstoken|getopenidtoken)
      - unable to generate access token iam returned 403
      - failed to generate google cloud (oauth 2 0 )?(access|id) token
      - unable to acquire impersonated credentials
    meaning: The first login worked, and its identity may not act as the Google service account.
    causes:
      - gke-member-mismatch
      - gke-annotation-mismatch
      - ci-subject-mismatch
      - ci-attribute-unmapped
      - ci-member-malformed
      - ci-subject-impossible
      - ci-issuer-mismatch
      - cause: The IAM grant was made moments ago, and is not yet in effect
        fix: Try again in a few minutes.
    commands:
      gcloud iam service-accounts get-iam-policy EMAIL: A member of roles/iam.workloadIdentityUser must name the pod's account, or include the job.

  - message: "`Gaia id not found for email`"
    signs: [gaia id not found, unable to generate access token iam returned 404]
    causes: [gke-annotation-mismatch]
    commands:
      gcloud iam service-accounts describe EMAIL: It fails if the annotation or the job names an account that does not exist.

  - message: '`invalid_target: The target service indicated by the "audience" parameters is invalid`'
    signs:
      - invalid target(?= error description|\s*$)
      - target service indicated by the audience
      - invalid value for audience
    causes: [ci-pool-provider]
    commands: &provider
      gcloud iam workload-identity-pools providers describe PROVIDER --workload-identity-pool POOL --location global: >-
        It shows the name that the job must give, and the provider's audiences, mapping and condition.

  - message: "`The given credential is rejected by the attribute condition`"
    signs: [rejected by the attribute condition]
    causes: [ci-attribute-condition, ci-attribute-unmapped, ci-trigger-refused]
    commands: *provider

  - message: "`The attribute condition must reference one of the provider's claims`"
    signs: [attribute condition must reference, could not obtain a value for google subject]
    causes: [ci-attribute-unmapped, ci-trust-open]

  - message: "`The audience in ID Token does not match the expected audience`"
    signs: [audience in id token ... does not match]
    causes: [ci-audience-mismatch]
    commands: *provider

  - message: "`The issuer in ID Token does not match the expected one`"
    signs: [issuer in id token ... does not match]
    causes: [ci-issuer-mismatch]
    commands: *provider

  - message: "`The size of mapped attribute google.subject exceeds the 127 bytes limit`"
    signs: [google subject exceeds]
    causes:
      - cause: The job's subject is too long for Google
        fix: Map google.subject to a shorter claim, such as assertion.repository.
        shown_by: kubeauth check .

  - message: "`Request had insufficient authentication scopes`"
    signs:
      - insufficient authentication scopes
      - access token scope insufficient
      - provided scope s are not authorized
      - insufficientpermissions
    meaning: The pod acts as its node, whose access scopes limit it.
    causes: [gke-node-metadata, gke-workload-identity-disabled]
    commands:
      gcloud container node-pools describe POOL --cluster CLUSTER --format 'value(config.workloadMetadataConfig.mode)': It must print GKE_METADATA.

  - message: "`Request had invalid authentication credentials`"
    signs: [request had invalid authentication credentials]
    meaning: Google got no access token, or one that is empty or has expired.
    causes:
      - cause: The application got a token once, and does not renew it
        fix: Let the client library get its own tokens. In CI, log in again before a late step.
      - gke-annotation-mismatch
      - gke-member-mismatch

  - message: "`Identity Pool does not exist`"
    signs: [identity (pool|namespace) does not exist]
    causes:
      - gke-workload-identity-disabled
      - cause: The grant was made before the project's first cluster with workload identity
        fix: Make the grant depend on the cluster.

  - message: "`open /credentials/cloud: no such file`"
    signs: [credentials cloud no such file]
    causes: [velero-secret-shadows-identity]

  - message: "`could not find default credentials`"
    signs:
      - could not (find|load the) default credentials
      - default credentials were not found
      - defaultcredentialserror
    causes:
      - cause: The pod asked before the GKE metadata server was ready, or a network policy keeps it from that server
        fix: Retry at start-up, and allow egress to the metadata server.
        shown_by: kubectl get pods -n kube-system -l k8s-app=gke-metadata-server -o wide
      - cause: Outside Google Cloud, nothing has logged in
        fix: In CI, run the login step first, after the checkout. On your own machine, run gcloud auth application-default login.

  - message: "403 for `container.clusters.get`"
    signs: [container clusters get]
    causes: [cluster-credentials-denied, ci-kubeconfig-denied]

  - message: "`PERMISSION_DENIED`, or `googleapi: Error 403`"
    kind: vague
    signs:
      - (status|error 7) permission denied
      - permissiondenied
      - iam permission denied
      - googleapi error 403
      - caller does not have permission
      - does not have \w+ \w+ \w+ access to
      - permission \w+ \w+ \w+ denied (on|for) resource
    causes:
      - cause: The identity has no role with the permission that the message names
        fix: Grant one on the resource or its project, to the identity that the pod or job acts as.
        shown_by: gcloud projects get-iam-policy PROJECT
      - gke-annotation-mismatch
      - gke-member-mismatch
      - gke-node-metadata
      - gke-workload-identity-disabled
      - operator-permission
      - external-dns-permission
      - csi-permission
    commands:
      kubeauth graph .: It shows which identity each pod acts as.
