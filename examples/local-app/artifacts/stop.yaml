- name: See whether `create` got as far as the program
  ansible.builtin.stat:
    path: "{{ folder | expanduser }}/{{ program }}.py"
  register: installed

- name: Stop the service
  ansible.builtin.command:
    argv:
      - "{{ ansible_playbook_python }}"
      - -B
      - "{{ folder | expanduser }}/{{ program }}.py"
      - stop
      - "{{ '--check' if ansible_check_mode else '--no-check' }}"
  when: installed.stat.exists
  check_mode: false # The program has a check mode of its own.
  register: stopped
  changed_when: stopped.rc == 0 and (stopped.stdout | from_json).changed
