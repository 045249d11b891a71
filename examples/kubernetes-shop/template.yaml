tosca_definitions_version: tosca_simple_yaml_1_3

description: |
  A web server and its cache, in a namespace of their own.

      clouni deploy -t examples/kubernetes-shop/template.yaml -p kubernetes -c shop

topology_template:
  inputs:
    replicas: {type: integer, default: 2}
    image: {type: string, default: "nginx:1.27"}
    greeting: {type: string, default: Welcome}

  node_templates:
    shop:
      type: kubernetes.nodes.Namespace

    settings:
      type: kubernetes.nodes.Manifest
      properties:
        manifest:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: settings}
          data:
            greeting: {get_input: greeting}
      requirements:
        - dependency: shop

    cache:
      type: kubernetes.nodes.Application
      properties:
        image: redis:7
      capabilities:
        host: {properties: {mem_size: 256 MiB}}
        endpoint: {properties: {port: 6379}}
      requirements:
        - dependency: shop

    web:
      type: kubernetes.nodes.Application
      properties:
        image: {get_input: image}
        env:
          CACHE_HOST: {get_attribute: [cache, service_name]}
          GREETING: {configMapKeyRef: {name: settings, key: greeting}}
      capabilities:
        endpoint: {properties: {port: 80, port_name: http}}
        scalable: {properties: {max_instances: 10, default_instances: {get_input: replicas}}}
      requirements:
        - dependency: shop
        - dependency: settings

  outputs:
    url:
      value: {concat: ["http://", {get_attribute: [web, cluster_ip]}]}
