- name: Make the service's folder
  ansible.builtin.file:
    path: "{{ folder | expanduser }}"
    state: directory
    mode: "0700"

- name: Install its program
  ansible.builtin.copy:
    src: programs/{{ item }}.py
    dest: "{{ folder | expanduser }}/{{ item }}.py"
    mode: "0644"
  loop: [daemon, web, "{{ program }}"]
