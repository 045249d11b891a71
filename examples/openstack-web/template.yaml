tosca_definitions_version: tosca_simple_yaml_1_3

description: >-
  Any number of Ubuntu servers, each with a public address and a web page. It installs no
  packages: Python serves the page, and dpkg's start-stop-daemon runs it.

topology_template:
  inputs:
    instances:
      type: integer
      description: How many servers.
      default: 2
      constraints:
        - in_range: [1, 50]
    network:
      type: string
      description: A network of your project that is routed to an external one.
      default: sandbox_net
    admit_from:
      type: string
      description: The addresses that may reach SSH and the page.
      default: 0.0.0.0/0
    port:
      type: integer
      description: The page's port.
      default: 8080
      constraints:
        - in_range: [1024, 65535]
    greeting:
      type: string
      description: The page's heading.
      default: Hello from clouni

  node_templates:
    web:
      type: tosca.nodes.Compute
      properties:
        public_address: auto
        networks:
          default:
            network_name: {get_input: network}
      capabilities:
        host:
          properties:
            num_cpus: 1
            mem_size: 1 GiB
            disk_size: 10 GiB
        os:
          properties:
            distribution: ubuntu
            version: "24.04"
            architecture: x86_64
        scalable:
          properties:
            min_instances: 1
            max_instances: 50
            default_instances: {get_input: instances}
        # These become the rules of the servers' security group.
        endpoint:
          properties:
            initiator: target
            ip_address: {get_input: admit_from}
            protocol: tcp
            port: 22
            ports:
              http:
                protocol: tcp
                target: {get_input: port}

    site:
      type: tosca.nodes.SoftwareComponent
      metadata:
        become: true
      requirements:
        - host: web
      interfaces:
        Standard:
          operations:
            create: create.yaml
            configure:
              implementation: configure.yaml
              inputs:
                greeting: {get_input: greeting}
            start:
              implementation: start.yaml
              inputs:
                site_port: {get_input: port}
            stop: stop.yaml
            delete: delete.yaml

  outputs:
    url:
      description: The page on the first server.
      value: {concat: ["http://", {get_attribute: [web, public_address]}, ":", {get_input: port}, /]}
    addresses:
      description: The public address of every server.
      value: {get_attribute: [web, ALL, public_address]}
