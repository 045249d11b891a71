tosca_definitions_version: tosca_simple_yaml_1_3

description: A banner on every host of the inventory's group `nodes`, 25 hosts at a time.

topology_template:
  inputs:
    contact:
      type: string
      description: Whom the banner names.
      default: the operations team

  node_templates:
    # It has no address, so it takes the inventory's group of the same name.
    nodes:
      type: tosca.nodes.Compute

    banner:
      type: tosca.nodes.SoftwareComponent
      metadata:
        become: true
        batch: 25
      requirements:
        - host: nodes
      interfaces:
        Standard:
          operations:
            configure:
              implementation: configure.yaml
              inputs:
                contact: {get_input: contact}
            delete: delete.yaml
