tosca_definitions_version: tosca_simple_yaml_1_3

description: >-
  A small program on a host that only a bastion reaches. Deploy it with `--jump` or with `--executor`.

topology_template:
  inputs:
    address:
      type: string
      description: The host's address, as the bastion knows it.

  node_templates:
    inner:
      type: tosca.nodes.Compute
      attributes:
        private_address: {get_input: address}
      capabilities:
        os:
          properties:
            type: linux

    program:
      type: tosca.nodes.SoftwareComponent
      metadata:
        become: true
      requirements:
        - host: inner
      interfaces:
        Standard:
          operations:
            create: create.yaml
            delete: delete.yaml

  outputs:
    distribution:
      description: From the host's facts.
      value: {get_attribute: [inner, os, distribution]}
