- name: Remove the banner
  ansible.builtin.file:
    path: "{{ banner_path }}"
    state: absent
