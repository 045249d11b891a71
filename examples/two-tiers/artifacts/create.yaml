- name: Make the tier's folder
  ansible.builtin.file:
    path: "{{ folder | expanduser }}/site"
    state: directory
    mode: "0700"

- name: Install the server
  ansible.builtin.copy:
    src: server.py
    dest: "{{ folder | expanduser }}/server.py"
    mode: "0644"
