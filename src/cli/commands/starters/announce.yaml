- name: Tell where the application answers
  ansible.builtin.debug:
    msg: The application is ready at http://{{ address }}/
