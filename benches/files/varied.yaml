# An operation like those that people write. It leaves the same last file as `tasks.yaml`.
- name: Apply a role
  ansible.builtin.include_role: {name: varied}
- name: Run its handler
  ansible.builtin.meta: flush_handlers
