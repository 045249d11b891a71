- name: Remove the greeting
  ansible.builtin.file:
    path: $HOME/clouni-greeting.txt
    state: absent
