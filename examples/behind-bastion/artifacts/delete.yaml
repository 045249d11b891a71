- name: Remove the program
  ansible.builtin.file:
    path: /usr/local/bin/whereami
    state: absent
