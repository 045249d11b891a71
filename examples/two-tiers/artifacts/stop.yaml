- name: Ask the server to end
  ansible.builtin.file:
    path: "{{ folder | expanduser }}/url"
    state: absent
