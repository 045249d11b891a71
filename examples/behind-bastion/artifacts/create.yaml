- name: Install the program
  ansible.builtin.copy:
    src: whereami
    dest: /usr/local/bin/whereami
    mode: "0755"
