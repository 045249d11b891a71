- name: Start the service, unless it already runs with these settings
  ansible.builtin.command:
    argv:
      - "{{ ansible_playbook_python }}"
      - -B
      - "{{ folder | expanduser }}/{{ program }}.py"
      - start
      - "{{ '--check' if ansible_check_mode else '--no-check' }}"
  check_mode: false # The program has a check mode of its own.
  register: started
  # In check mode the program may not be installed yet, and that is a change to come.
  changed_when: started.rc != 0 or (started.stdout | from_json).changed
  failed_when: started.rc != 0 and not ansible_check_mode

- name: Report where it answers
  ansible.builtin.set_fact:
    url: "{{ (started.stdout | from_json).url }}"
  when: started is not changed or not ansible_check_mode
