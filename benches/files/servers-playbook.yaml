- hosts: all
  gather_facts: false
  strategy: free # No server waits for a slower one.
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_ssh_common_args: -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile=known_hosts
  tasks:
    - ansible.builtin.wait_for_connection:
    - ansible.builtin.import_tasks: tasks.yaml
