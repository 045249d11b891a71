# The operation that Python Clouni's example templates name. They rely on its input, on its
# two messages, spelling included, and on the facts that it sets.
- name: Require the input `test`
  ansible.builtin.assert:
    that: test is defined
    fail_msg: Input is undefined
    quiet: true

- name: Show the input
  ansible.builtin.debug:
    msg: SUCCESSFULL {{ test }}

- name: Return two results
  ansible.builtin.set_fact:
    host_attr: 0.0.0.0
    self_attr: hello!
