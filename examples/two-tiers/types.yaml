tosca_definitions_version: tosca_simple_yaml_1_3

node_types:
  example.nodes.WebTier:
    derived_from: tosca.nodes.Root
    description: A web site and all that it needs. web-tier.yaml says what that is.
    properties:
      title:
        type: string
      folder:
        type: string
        description: Holds the site. Delete the cluster before you change it.
      link:
        type: string
        description: A URL for the page to link to.
        default: ""
    attributes:
      url:
        type: string
