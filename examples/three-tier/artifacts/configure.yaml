- name: Install the program
  ansible.builtin.copy:
    src: tiers.py
    dest: /usr/local/lib/{{ program }}.py
    mode: "0644"

- name: Make its folder
  ansible.builtin.file:
    path: /var/lib/{{ program }}
    state: directory
    owner: www-data
    mode: "0750"
