- name: Write the settings
  ansible.builtin.copy:
    content: "{{ settings | to_nice_json }}\n"
    dest: "{{ folder }}/settings.json"
    mode: "0600"
