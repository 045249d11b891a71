- name: Remove the tier's folder
  ansible.builtin.file:
    path: "{{ folder | expanduser }}"
    state: absent
