tosca_definitions_version: tosca_simple_yaml_1_3

description: A server with no public address, configured through a bastion of the same template.

topology_template:
  inputs:
    network:
      type: string
      description: A network of your project that is routed to an external one.
      default: sandbox_net
    admit_from:
      type: string
      description: The addresses that may reach the bastion's SSH.
      default: 0.0.0.0/0

  node_templates:
    bastion:
      type: tosca.nodes.Compute
      properties:
        public_address: auto
        networks: &networks
          default:
            network_name: {get_input: network}
      capabilities:
        os: &os
          properties:
            distribution: ubuntu
            version: "24.04"
        endpoint:
          properties:
            protocol: ssh
            ip_address: {get_input: admit_from}

    backend:
      type: tosca.nodes.Compute
      metadata:
        jump: bastion
      properties:
        networks: *networks
      capabilities:
        os: *os
        # With no `ip_address`, it admits its own subnet, where the bastion is.
        endpoint:
          properties:
            protocol: ssh

    settings:
      type: tosca.nodes.SoftwareComponent
      metadata:
        become: true
      requirements:
        - host: backend
      interfaces:
        Standard:
          operations:
            configure: configure.yaml

  outputs:
    bastion:
      value: {get_attribute: [bastion, public_address]}
    backend:
      value: {get_attribute: [backend, private_address]}
