title: Azure refuses a pod or a CI job
symptoms:
  - message: "`AADSTS700213: No matching federated identity record found for presented assertion subject`"
    signs: [aadsts700213, aadsts7002138, federated identity record found for presented assertion subject]
    meaning: The message quotes the token's subject. A credential must have exactly that one, in the same case.
    causes:
      - azure-subject-mismatch
      - azure-client-id-mismatch
      - ci-subject-mismatch
      - ci-subject-impossible
      - ci-trigger-refused
      - ci-issuer-mismatch
    commands: &credentials
      az identity federated-credential list --identity-name IDENTITY -g GROUP -o table: >-
        Compare the issuer, the subject and the audience with those in the message. For an app registration,
        use az ad app federated-credential list --id APP.

  - message: "`AADSTS700211: No matching federated identity record found for presented assertion issuer`"
    signs: [aadsts700211, federated identity record found for presented assertion issuer]
    causes: [azure-issuer-mismatch, azure-client-id-mismatch, ci-issuer-mismatch]
    commands: *credentials

  - message: "`AADSTS700212: No matching federated identity record found for presented assertion audience`"
    signs: [aadsts700212, federated identity record found for presented assertion audience]
    causes: [azure-audience-mismatch, ci-audience-mismatch, csi-audience-mismatch]
    commands: *credentials

  - message: "`AADSTS70021: No matching federated identity record found`, or `AADSTS70025`"
    kind: general
    signs:
      - (aadsts70021 )?no matching federated identity record
      - aadsts7002[15](?! no matching)
      - no configured federated identity credentials
    causes:
      - azure-subject-mismatch
      - azure-issuer-mismatch
      - azure-audience-mismatch
      - ci-subject-mismatch
      - cause: The federated credential was created moments ago, and is not yet in effect
        fix: Try again in a few minutes.
    commands: *credentials

  - message: "`AADSTS700016: Application with identifier ... was not found in the directory`"
    signs: [aadsts700016, application with identifier ... was not found]
    causes: [azure-client-id-mismatch, azure-tenant-mismatch]
    commands: &ids
      az identity show -n IDENTITY -g GROUP: A login needs the clientId and the tenantId. A role assignment needs the principalId.

  - message: "`AADSTS90002: Tenant not found`, or `AADSTS900023`"
    signs: [aadsts90002, aadsts900023]
    causes: [azure-tenant-mismatch]
    commands: *ids

  - message: "`AADSTS700024: Client assertion is not within its valid time range`"
    signs: [aadsts700024, client assertion is not within its valid time range]
    causes:
      - cause: The application or the CI job read its token once, and used it after it expired
        fix: Read the token file for each login, as WorkloadIdentityCredential does. In CI, log in again before a late step.
      - projected-token-never-renewed

  - message: "`AADSTS50166: Request to External OIDC endpoint failed`"
    signs: [aadsts50166, aadsts90061, request to external oidc endpoint failed]
    causes:
      - cause: Entra ID cannot fetch the issuer's discovery document or keys
        fix: Serve both to the internet, at the issuer's URL.
        shown_by: curl ISSUER/.well-known/openid-configuration
      - azure-workload-identity-disabled

  - message: "`AADSTS7000215: Invalid client secret provided`, or `AADSTS7000222`"
    signs:
      - aadsts7000215
      - aadsts7000222
      - invalid client secret (is )?provided
    causes:
      - cause: The client secret has expired, or its id was given in place of its value
        fix: Make a new secret and give its value. A federated credential needs no secret.
        shown_by: az ad app credential list --id APP

  - message: "`AZURE_FEDERATED_TOKEN_FILE` is not set, or `WorkloadIdentityCredential authentication unavailable`"
    kind: vague
    signs:
      - azure federated token file
      - workloadidentitycredential (authentication )?(is )?unavailable
      - must contain at least one tokencredential
      - reading service account token open no such file
      - workload options are not fully configured
      - no (client id|token file|tenant id) specified
    causes: &no-identity
      - azure-pod-label-missing
      - azure-client-id-mismatch
      - azure-workload-identity-disabled
      - workload-ignores-account
      - pod-predates-identity
      - annotation-misplaced
      - external-dns-no-identity
    commands: &injected
      kubectl describe pod POD -n NAMESPACE: A pod with an identity has AZURE_CLIENT_ID and AZURE_FEDERATED_TOKEN_FILE in its environment.

  - message: "`ManagedIdentityCredential`: `Identity not found`, or `Multiple user assigned identities exist`"
    kind: vague
    signs:
      - identity not found
      - multiple user assigned identities exist
      - requested identity (has not been|isn t) assigned
      - defaultazurecredential (failed to|authentication failed)
      - managedidentitycredential authentication (failed|unavailable)
    meaning: The SDK did not use workload identity, and asked the node for an identity.
    causes: *no-identity
    commands: *injected

  - message: "`401 Unauthorized` from `login.microsoftonline.com`"
    kind: vague
    signs:
      - login microsoftonline com ... (401|400 bad request)
      - (401|unauthorized) from login microsoftonline com
    meaning: Entra ID refused the login. The AADSTS code in its response says why, so give that to kubeauth explain too.
    causes: [azure-subject-mismatch, azure-issuer-mismatch, azure-client-id-mismatch, azure-tenant-mismatch]
    commands: *credentials

  - message: "`AuthorizationFailed` for `listClusterUserCredential`"
    signs: [(listclusterusercredential|listclusteradmincredential|accessprofiles listcredential)]
    causes: [cluster-credentials-denied, ci-kubeconfig-denied]

  - message: "`AuthorizationFailed`, `ForbiddenByRbac` or `No subscriptions found`"
    kind: general
    signs:
      - (authorizationfailed ... )?does not have authorization to perform action( \w+){0,5}
      - authorizationfailed(?! ... listcluster)
      - authorizationpermissionmismatch
      - forbiddenbyrbac
      - caller is not authorized to perform action
      - request is not authorized to perform this operation
      - does not have (secrets|keys|certificates) \w+ permission
      - no subscriptions found
    meaning: The login worked, and the identity lacks a role.
    causes:
      - cause: The identity has no role that allows the action, at the scope that the message names
        fix: Assign one to its principal id, and allow it some minutes. A vault with access policies ignores roles, and needs a policy.
        shown_by: az role assignment list --assignee PRINCIPAL_ID --all -o table
      - azure-client-id-mismatch
      - csi-permission
      - operator-permission
      - external-dns-permission

  - message: "`PrincipalNotFound`, for a role assignment"
    signs: [principalnotfound]
    causes:
      - azure-client-id-mismatch
      - cause: The identity was created moments ago, and Azure does not see it yet
        fix: Give the assignment the principal type ServicePrincipal.
    commands: *ids
