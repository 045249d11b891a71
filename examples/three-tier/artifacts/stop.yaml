# The user and the name must match too, in case the pid has gone to another process.
- name: Stop the program
  ansible.builtin.command: >-
    start-stop-daemon --stop {{ '--test' if ansible_check_mode else '--retry 10 --remove-pidfile' }}
    --pidfile /run/{{ program }}.pid --user www-data --name python3
  check_mode: false # `--test` only looks.
  register: stopped
  changed_when: stopped.rc == 0
  failed_when: stopped.rc not in [0, 1] # 1: it does not run.
