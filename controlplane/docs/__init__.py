"""The browsable documentation: Swagger UI over what drf-spectacular and the OpenAPI builder describe."""
