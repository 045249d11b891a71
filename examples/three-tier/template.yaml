tosca_definitions_version: tosca_simple_yaml_1_3

description: >-
  A load balancer, any number of web servers and a database, on a network of their own. It deploys
  unchanged to every cloud with servers. It installs no packages: each tier is a short Python program.

node_types:
  example.nodes.Service:
    derived_from: tosca.nodes.SoftwareComponent
    metadata:
      become: true
    properties:
      program: {type: string}
      upstreams:
        description: The addresses of the next tier.
        type: list
        entry_schema: string
        default: []
      upstream_port: {type: integer, default: 0}
    capabilities:
      endpoint: tosca.capabilities.Endpoint
    requirements:
      # Of the other servers, only those that connect to an endpoint are admitted to it.
      - upstream:
          capability: tosca.capabilities.Endpoint
          relationship: tosca.relationships.ConnectsTo
          occurrences: [0, 1]
    interfaces:
      Standard:
        inputs:
          program: {get_property: [SELF, program]}
        operations:
          configure: configure.yaml
          start:
            implementation: start.yaml
            inputs:
              listen: {get_property: [SELF, endpoint, port]}
              upstreams: {get_property: [SELF, upstreams]}
              upstream_port: {get_property: [SELF, upstream_port]}
          stop: stop.yaml
          delete: delete.yaml

dsl_definitions:
  # Each server has a public address, so that clouni reaches it. `--ssh-from` admits that.
  public: &public
    public_address: auto
  ubuntu: &ubuntu
    host: {properties: {num_cpus: 1, mem_size: 1 GiB, disk_size: 10 GiB}}
    os: {properties: {distribution: ubuntu, version: "24.04", architecture: x86_64}}

topology_template:
  inputs:
    web_servers:
      type: integer
      default: 2
      constraints:
        - in_range: [1, 20]
    visitors:
      type: string
      description: The addresses that may reach the page.
      default: 0.0.0.0/0

  node_templates:
    # The template's only network, and so that of every server.
    tiers:
      type: tosca.nodes.network.Network
      properties:
        cidr: 10.42.0.0/24

    database_server:
      type: tosca.nodes.Compute
      properties: *public
      capabilities: *ubuntu

    web_server:
      type: tosca.nodes.Compute
      properties: *public
      capabilities:
        <<: *ubuntu
        scalable:
          properties: {max_instances: 20, default_instances: {get_input: web_servers}}

    front_server:
      type: tosca.nodes.Compute
      properties: *public
      capabilities: *ubuntu

    database:
      type: example.nodes.Service
      properties:
        program: database
      capabilities:
        endpoint: {properties: {port: 7000}}
      requirements:
        - host: database_server

    web:
      type: example.nodes.Service
      properties:
        program: web
        upstreams: {get_attribute: [database_server, ALL, private_address]}
        upstream_port: {get_property: [database, endpoint, port]}
      capabilities:
        endpoint: {properties: {port: 8000}}
      requirements:
        - host: web_server
        - upstream: database

    balancer:
      type: example.nodes.Service
      properties:
        program: balancer
        upstreams: {get_attribute: [web_server, ALL, private_address]}
        upstream_port: {get_property: [web, endpoint, port]}
      capabilities:
        endpoint: {properties: {port: 8080, ip_address: {get_input: visitors}}}
      requirements:
        - host: front_server
        - upstream: web

  outputs:
    url:
      value:
        concat:
          - http://
          - {get_attribute: [front_server, public_address]}
          - ":"
          - {get_property: [balancer, endpoint, port]}
          - /
