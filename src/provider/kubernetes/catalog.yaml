account: {module: clouni.clouni.kubernetes_identity, arguments: {}, result: identity}

owner_fields: {}

facts: []

kinds:
  kubernetes.nodes.Manifest: &object
    noun: object
    # A cluster is too large to list, and its users may seldom read all of it. The provider
    # fills in the objects that matter.
    list:
      name: objects
      call: {module: clouni.clouni.kubernetes_objects, result: objects, arguments: {objects: []}}
    # The module would take over an object that has the wanted name. The server refuses that for a
    # `resourceVersion` that no object has, and disregards it when it creates one.
    create:
      <<: &k8s {module: kubernetes.core.k8s, result: result, fields: {id: metadata.uid}}
      arguments:
        <<: &apply
          namespace: $namespace
          apply: true
          server_side_apply: {field_manager: clouni, force_conflicts: true}
          hidden_fields: [data, metadata.managedFields]
        definition: {$merge: [$manifest, {metadata: {resourceVersion: "1", annotations: {clouni/mark: $mark}}}]}
    update:
      - properties: [manifest]
        call:
          <<: *k8s
          arguments:
            <<: *apply
            definition: {$merge: [$manifest, {metadata: {uid: $id, annotations: {clouni/mark: $mark}}}]}
    delete:
      <<: *k8s
      arguments:
        state: absent
        namespace: $namespace
        definition: $manifest
        hidden_fields: [data, metadata.managedFields]
        delete_options: {propagationPolicy: Foreground, preconditions: {uid: $id}}
    mark: mark
    claim: {property: name}
    attributes:
      name: manifest.metadata.name
      namespace: manifest.metadata.namespace
      cluster_ip: manifest.spec.clusterIP
    observed: {manifest: manifest}
    document: manifest
    unsent: [immutable]
    unshown: [manifest, namespace, immutable]
    readiness: {field: status, ready: [Ready], failed: [Failed], cause: cause, is_lasting: true}

  # Also for a CustomResourceDefinition, which takes its objects with it in the same way.
  kubernetes.nodes.Namespace:
    <<: *object
    before_delete: {module: clouni.clouni.kubernetes_vacant, arguments: {definition: $manifest}}
