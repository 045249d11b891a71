- name: Write the settings
  ansible.builtin.copy:
    content: "{{ settings | to_nice_json }}\n"
    dest: "{{ folder | expanduser }}/settings.json"
    mode: "0600"
