# The defaults and validation of webhook configurations. Every write is a dry run.
.steps:
  - &try
    post: /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations?dryRun=All
    body:
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      metadata: {name: $ns}
      webhooks:
        - &hook
          name: check.example.com
          admissionReviewVersions: [v1]
          sideEffects: None
          clientConfig: {url: "https://hook.invalid/check"}
          rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]

webhooks gain defaults and keep what they state:
  - *try
  - {<<: *try, set: {webhooks: []}}
  - {<<: *try, set: {webhooks.0.rules: [], webhooks.0.admissionReviewVersions: [v9, v1beta1]}}
  - <<: *try
    set:
      webhooks.0.failurePolicy: Ignore
      webhooks.0.matchPolicy: Exact
      webhooks.0.reinvocationPolicy: IfNeeded
      webhooks.0.sideEffects: NoneOnDryRun
      webhooks.0.timeoutSeconds: 30
      webhooks.0.rules.0.scope: Cluster
  - <<: *try
    post: /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations?dryRun=All
    set: {kind: ValidatingWebhookConfiguration, webhooks.0.reinvocationPolicy: Always}

the fields of a webhook are validated:
  - {<<: *try, set: {webhooks: [{}]}}
  - {<<: *try, set: {webhooks: [*hook, *hook]}}
  - {<<: *try, set: {metadata.name: Not_A_Name}}
  - {<<: *try, set: {webhooks.0.name: Check.example.com}}
  - {<<: *try, set: {webhooks.0.name: example.com, webhooks.0.timeoutSeconds: 0}}
  - {<<: *try, set: {webhooks.0.failurePolicy: "", webhooks.0.matchPolicy: Near, webhooks.0.reinvocationPolicy: Always}}
  - {<<: *try, set: {webhooks.0.sideEffects: Unknown}}
  - {<<: *try, set: {webhooks.0.admissionReviewVersions: [v1, v1, "1", ""]}}
  - {<<: *try, set: {webhooks.0.namespaceSelector.matchLabels: {"a b": c}}}
  - {<<: *try, set: {webhooks.0.objectSelector.matchExpressions: [{key: a, operator: In, values: ["b c"]}]}}
  - {<<: *try, set: {webhooks.0.clientConfig: {service: {path: check, port: 0}}}}

the rules of a webhook are validated:
  - {<<: *try, set: {webhooks.0.rules: [{}]}}
  - {<<: *try, set: {webhooks.0.rules.0.operations: [PATCH, CONNECT], webhooks.0.rules.0.scope: ""}}
  - {<<: *try, set: {webhooks.0.rules.0.apiGroups: ["*", apps], webhooks.0.rules.0.apiVersions: ["", "*"]}}
  - {<<: *try, set: {webhooks.0.rules.0.resources: ["", pods]}}
  - {<<: *try, set: {webhooks.0.rules.0.resources: ["*", pods]}}
  - {<<: *try, set: {webhooks.0.rules.0.resources: [pods, "*"]}}
  - {<<: *try, set: {webhooks.0.rules.0.resources: ["*", pods/status]}}
  - {<<: *try, set: {webhooks.0.rules.0.resources: ["*/*", pods]}}
  - {<<: *try, set: {webhooks.0.rules.0.resources: [pods/*, pods/status, "*/scale", deployments/scale]}}
  - {<<: *try, set: {webhooks.0.rules.0.resources: [pods/status, pods/*]}}

the match conditions of a webhook are validated:
  - {<<: *try, set: {webhooks.0.matchConditions: [{}]}}
  - {<<: *try, set: {webhooks.0.matchConditions: [{name: a, expression: "true"}, {name: a, expression: " "}]}}
  - {<<: *try, set: {webhooks.0.matchConditions: [{name: "a b", expression: "object.data =="}]}}
  - {<<: *try, set: {webhooks.0.matchConditions: [{name: a, expression: "'text'"}]}}
  - {<<: *try, set: {webhooks.0.matchConditions: [{name: a, expression: object.immutable}]}}
  - {<<: *try, set: {webhooks.0.matchConditions: [{name: a, expression: request.dryRun}]}}
  - {<<: *try, set: {webhooks.0.matchConditions: [{name: a, expression: "params.a == 1"}]}}
  - {<<: *try, set: {webhooks.0.matchConditions: [{name: a, expression: "request.colour == 1"}]}}
  - {<<: *try, set: {webhooks.0.matchConditions: [{name: a, expression: "namespaceObject == null"}]}}
  - {<<: *try, set: {webhooks.0.matchConditions: [{name: a, expression: "!authorizer.requestResource.check('get').allowed()"}]}}
