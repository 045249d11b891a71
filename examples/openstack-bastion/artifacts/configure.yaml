- name: Write the backend's settings
  ansible.builtin.copy:
    content: "listen={{ private_address }}\n"
    dest: /etc/backend.conf
    mode: "0644"
