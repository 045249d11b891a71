tosca_definitions_version: tosca_simple_yaml_1_3

topology_template:
  inputs:
    servers: {type: integer}
    folder: {type: string}

  node_templates:
    bench:
      type: tosca.nodes.Compute
      properties:
        public_address: auto
        networks:
          default: {network_name: sandbox_net}
      capabilities:
        host:
          properties: {num_cpus: 1, mem_size: 1 GiB, disk_size: 10 GiB}
        os:
          properties: {distribution: ubuntu, version: "22.04"}
        endpoint:
          properties: {protocol: tcp, port: 22, initiator: target, ip_address: 0.0.0.0/0}
        scalable:
          properties: {max_instances: 10, default_instances: {get_input: servers}}

    software:
      type: tosca.nodes.SoftwareComponent
      requirements:
        - host: bench
      interfaces:
        Standard:
          operations:
            create:
              implementation: tasks.yaml
              inputs:
                folder: {get_input: folder}

  outputs:
    addresses:
      value: {get_attribute: [bench, ALL, public_address]}
