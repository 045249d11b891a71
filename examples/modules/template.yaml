# A folder with a key and a settings file, each managed by an Ansible module. It needs no root.
#
#   clouni deploy -t examples/modules/template.yaml -c site -i folder=/tmp/site
#   echo > /tmp/site/site.ini; clouni status -c site --check; clouni reconcile -c site
#   clouni delete -c site
tosca_definitions_version: tosca_simple_yaml_1_3

node_types:
  Setting:
    derived_from: module.community.general.ini_file
    metadata:
      identity: path, section, option
    properties:
      path: { default: { concat: [{ get_input: folder }, /site.ini] } }
      section: { default: site }

topology_template:
  inputs:
    folder: { type: string }
    port: { type: string, default: "8443" }

  node_templates:
    folder:
      type: module.ansible.builtin.file
      properties:
        path: { get_input: folder }
        state: directory
        mode: "0700"

    key:
      type: module.community.crypto.openssl_privatekey
      properties:
        path: { concat: [{ get_input: folder }, /site.key] }
        type: Ed25519
      requirements:
        - dependency: folder

    port:
      type: Setting
      properties:
        option: port
        value: { get_input: port }
      requirements:
        - dependency: folder

    pin:
      type: Setting
      properties:
        option: pin
        value: { get_attribute: [key, fingerprint, sha256] }
      requirements:
        - dependency: folder

  outputs:
    fingerprint:
      value: { get_attribute: [key, fingerprint, sha256] }
