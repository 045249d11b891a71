tosca_definitions_version: tosca_simple_yaml_1_3

description: >-
  One web tier used twice on this machine: a blog, and a shop that links to it. Each listens on a
  free port of 127.0.0.1.

imports:
  - types.yaml
  - web-tier.yaml

topology_template:
  inputs:
    directory:
      type: string
      description: Each tier gets a folder in it. Delete the cluster before you change it.
      default: "~"
      constraints:
        - pattern: "[~/].*"
    shop_title:
      type: string
      default: The shop

  node_templates:
    blog:
      type: example.nodes.WebTier
      directives: [substitute]
      properties:
        title: The blog
        folder: {concat: [{get_input: directory}, /clouni-example-blog]}

    shop:
      type: example.nodes.WebTier
      directives: [substitute]
      properties:
        title: {get_input: shop_title}
        folder: {concat: [{get_input: directory}, /clouni-example-shop]}
        link: {get_attribute: [blog, url]}

  outputs:
    blog:
      value: {get_attribute: [blog, url]}
    shop:
      value: {get_attribute: [shop, url]}
