- name: Reload
  ansible.builtin.command: "true"
