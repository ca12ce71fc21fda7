apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: buckets.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Bucket, plural: buckets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Path, type: string, jsonPath: .status.path}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status:
              type: object
              properties:
                path: {type: string}
