apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases, singular: database, shortNames: [db]}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Engine, type: string, jsonPath: .spec.engine}
    - {name: Replicas, type: integer, jsonPath: .spec.replicas}
    - {name: Storage, type: string, jsonPath: .spec.storage}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        type: object
        description: A managed database that a team asks for.
        required: [spec]
        properties:
          spec:
            type: object
            description: The database that is wanted.
            required: [engine]
            properties:
              engine:
                type: string
                description: The kind of database. It cannot be changed later.
                enum: [postgres, mysql, redis]
                x-kubernetes-validations:
                - {rule: self == oldSelf, message: the engine cannot be changed}
              replicas:
                type: integer
                description: How many copies run. Three or more survive the loss of a node.
                minimum: 1
                maximum: 7
                default: 1
              storage:
                type: string
                description: The disk of each copy, such as 20Gi.
                pattern: ^[0-9]+[MGT]i$
                default: 10Gi
              readers:
                type: array
                description: The teams that may read it.
                items: {type: string}
              backup:
                type: object
                description: Nightly copies.
                default: {}
                properties:
                  enabled: {type: boolean, description: Whether copies are made., default: true}
                  keepDays: {type: integer, description: How long each copy is kept., minimum: 1, default: 7}
          status:
            type: object
            description: What the database's operator reports.
            properties:
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type: {type: string}
                    status: {type: string}
                    reason: {type: string}
                    message: {type: string}
                    lastTransitionTime: {type: string, format: date-time}
