title: A deploy fails, or takes access away
symptoms:
  - message: "`EntityAlreadyExists: Provider with url ... already exists`"
    signs: [provider with url ... already exists]
    causes:
      - oidc-provider-repeated
      - cause: The AWS account already has an OIDC provider for this issuer, which your code does not declare
        fix: Look that one up by its URL, or import it.
        shown_by: aws iam list-open-id-connect-providers

  - message: "`MalformedPolicyDocument`"
    signs:
      - malformedpolicydocument(exception)?
    causes: [role-trust-malformed, encryption-key-locked-out]

  - message: "`LimitExceeded: Cannot exceed quota for ACLSizePerRole`"
    signs:
      - cannot exceed quota for (aclsizeperrole|policiesperrole|policysize)
      - maximum policy size of \d+ bytes exceeded
    causes: [role-over-limit]

  - message: Access is gone after a rename
    signs: [access is gone]
    meaning: Pulumi deleted the resource with the old name, and that revoked the access. Run pulumi up --refresh to get it back.
    causes: [iam-grant-renamed]

  - message: Access comes and goes with each deploy
    signs: [access comes and goes]
    causes: [iam-authoritative-conflict, iam-authoritative, iam-attachment-repeated]

  - message: '`serviceaccounts "NAME" already exists`'
    signs:
      - serviceaccounts?( \w+){1,8}? already exists
    causes:
      - cause: Something else made the service account
        fix: Give kubeauth's component service_account_mode="patch", or have it adopt the account.
        shown_by: kubectl get serviceaccount NAME -n NAMESPACE -o yaml --show-managed-fields

  - message: "`NAME/before-update-1` `does not exist`"
    signs: [before update \d+ ... does not exist]
    causes:
      - cause: The service account was deleted outside Pulumi
        fix: Run pulumi up --refresh.

  - message: "`the state of STACK cannot be read`"
    signs: [the state of ... cannot be read]
    causes:
      - cause: A kubeauth component could not read the stack's state, which it needs to check an edit
        fix: Run the pulumi stack export that the message shows, to see why.

  - message: "`cannot change roleRef`"
    signs: [cannot change roleref]
    causes:
      - cause: Kubernetes cannot change the role of an existing binding, and this binding has a fixed name
        fix: Change the name together with the role, or leave the name out.

  - message: "`inputs to import do not match`"
    signs: [inputs to import do not match]
    causes:
      - cause: The resource that is being imported differs from what the program declares
        fix: Declare it as it is, import it, and change it in the next deploy.
        shown_by: pulumi preview --diff

  - message: "An encryption key `cannot be deleted because it is protected`"
    signs: [cannot be deleted because it is protected]
    causes:
      - cause: The resource is protected. Without its key, a cluster's Secrets are lost for good
        fix: Remove a key's protection only when its cluster is gone.
