tosca_definitions_version: tosca_simple_yaml_1_3

description: Writes a greeting to a file, on this machine or on one that SSH reaches.

topology_template:
  inputs:
    address:
      type: string
      description: The machine. `localhost` is this one, without SSH.
      default: localhost
    greeting:
      type: string
      default: Hello from clouni

  node_templates:
    machine:
      type: tosca.nodes.Compute
      attributes:
        public_address: {get_input: address}

    app:
      type: tosca.nodes.SoftwareComponent
      requirements:
        - host: machine
      interfaces:
        Standard:
          operations:
            # Lists of Ansible tasks, in artifacts/. There may be `create`, `start` and `stop` too.
            configure:
              implementation: configure.yaml
              inputs:
                greeting: {get_input: greeting}
            delete: delete.yaml

  outputs:
    address:
      value: {get_attribute: [machine, public_address]}
