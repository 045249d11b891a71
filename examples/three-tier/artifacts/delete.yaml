- name: Remove the program and its data
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - /usr/local/lib/{{ program }}.py
    - /var/lib/{{ program }}
