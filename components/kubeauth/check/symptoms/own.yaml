title: kubeauth itself stops, or cannot decide
symptoms:
  - message: "`needs the module NAME. Install it with`"
    signs: [needs the module ... install it with]
    causes:
      - cause: An optional part of kubeauth is not installed
        fix: Install the extra that the message names, in the environment that Pulumi uses.

  - message: "A login is `unknown`"
    signs:
      - logins? (is|are) unknown
    causes:
      - cause: The files that you gave lack something that the login depends on
        fix: Add the input or the permission that its reason names. A Terraform state or a Pulumi export shows more than the source does.
        shown_by: kubeauth graph .

  - message: "`Did the command that wrote it fail?`, `Is it cut short?` or `has an error message at line`"
    signs: [did the command that wrote it fail, is it cut short, has an error message at line]
    causes:
      - cause: The command that wrote the file, or that you piped in, failed
        fix: Run it alone to see why.

  - message: "`has the stacks`, or `has no stack`"
    signs:
      - has the stacks
      - has no stack(?! trace)
    causes:
      - cause: The check does not know which of the project's stacks you mean
        fix: Give --stack, spelt as in Pulumi.NAME.yaml. For one of several projects, give --stack FOLDER=NAME.

  - message: "`no login was found`"
    signs: [no login was found]
    causes:
      - cause: The files that you gave declare no service account, role or CI job that logs in
        fix: Add the inputs that do, and see what the report says that it passed over.

  - message: "`is not text in UTF-8 or UTF-16`"
    signs: [is not text in utf 8]
    causes:
      - cause: The file has another encoding
        fix: Save it as UTF-8.

  - message: "`The program in FOLDER failed for the stack`"
    signs: [failed for the stack]
    causes:
      - cause: Your program raised an error. The check runs it without credentials and without ESC's config
        fix: If it needs those, check the output of pulumi preview --json --show-sames.

  - message: "`does not answer like an API server`"
    signs: [does not answer like an api server]
    causes:
      - cause: The kubeconfig's server is a proxy's login page, or another service
        fix: Correct the server, or log in to the proxy.
        shown_by: kubectl config view --minify

  - message: "`has no mock`"
    signs: [has no mock]
    causes:
      - cause: The program under test calls a provider's function that kubeauth has no mock for
        fix: Pass its result to kubeauth.testing.run, in functions=.
