tosca_definitions_version: tosca_simple_yaml_1_3

description: An Ubuntu server on a network of its own, with a greeting written to a file.

topology_template:
  inputs:
    greeting:
      type: string
      default: Hello from clouni

  node_templates:
    network:
      type: tosca.nodes.network.Network
      properties:
        cidr: 10.20.0.0/24

    server:
      type: tosca.nodes.Compute
      properties:
        public_address: auto
      capabilities:
        # Minimums: the smallest kind of server that meets them is chosen.
        host:
          properties:
            num_cpus: 1
            mem_size: 1 GiB
        os:
          properties:
            distribution: ubuntu
            version: "24.04"

    app:
      type: tosca.nodes.SoftwareComponent
      requirements:
        - host: server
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
      value: {get_attribute: [server, public_address]}
