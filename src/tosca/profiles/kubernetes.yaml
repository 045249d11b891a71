# Objects of Kubernetes. `metadata` and `spec` are left for the API server to check, as it knows
# every field.
tosca_definitions_version: tosca_simple_yaml_1_3

node_types:
  kubernetes.nodes.Root:
    derived_from: tosca.nodes.Root
    description: >-
      An object of Kubernetes. The `kind` of a derived type is the last part of its name, and its
      properties are the object's fields.
    properties:
      apiVersion: {type: string, default: v1}
      apiGroup: {type: string, default: ""}
    attributes: &object
      uid: {type: string}
      name: {type: string}
      namespace: {type: string}

  kubernetes.nodes.Deployment:
    derived_from: kubernetes.nodes.Root
    properties:
      apiGroup: {type: string, default: apps}
      metadata: {type: map}
      spec: {type: map}

  kubernetes.nodes.Service:
    derived_from: kubernetes.nodes.Root
    properties:
      metadata: {type: map}
      spec: {type: map}
    attributes:
      cluster_ip: {type: string}

  kubernetes.nodes.Namespace:
    derived_from: kubernetes.nodes.Root
    description: A node that requires this one is put in it. Its name defaults to the node's.
    properties:
      name: {type: string, required: false}
      metadata: {type: map, required: false}

  kubernetes.nodes.Manifest:
    derived_from: tosca.nodes.Root
    description: Any one object, as `kubectl apply` would take it.
    properties:
      manifest: {type: map}
    attributes:
      <<: *object
      cluster_ip: {type: string}

  kubernetes.nodes.Application:
    derived_from: tosca.nodes.Container.Application
    description: A Deployment of one container, with a Service if its endpoint has a port.
    properties:
      image: {type: string, required: false}
      command: {type: list, required: false}
      args: {type: list, required: false}
      env: {type: map, required: false}
    attributes:
      <<: *object
      cluster_ip: {type: string}
      service_name: {type: string}
    capabilities:
      host: tosca.capabilities.Compute
      endpoint: tosca.capabilities.Endpoint
      scalable: tosca.capabilities.Scalable
    requirements:
      - host:
          capability: tosca.capabilities.Compute
          node: tosca.nodes.Container.Runtime
          relationship: tosca.relationships.HostedOn
          occurrences: [0, 1]
