- name: Start the server, unless it runs
  ansible.builtin.command:
    argv: ["{{ ansible_playbook_python }}", "{{ folder | expanduser }}/server.py"]
    creates: "{{ folder | expanduser }}/url"

- name: Read where it answers
  ansible.builtin.slurp:
    src: "{{ folder | expanduser }}/url"
  register: written
  ignore_errors: "{{ ansible_check_mode }}"

- name: Report it
  ansible.builtin.set_fact:
    url: "{{ written.content | b64decode }}"
  when: written is succeeded
