"""Byte-compile what a run imports. The other collections are most of the files, and rarely used."""

import compileall
import re
import sysconfig

RARELY_IMPORTED = re.compile(
    r"/site-packages/(ansible_collections/(?!openstack/)|ansible_test/|setuptools/|.*/tests/)"
)

# A file that does not compile is one that nothing imports, such as a skeleton for new roles.
compileall.compile_dir(sysconfig.get_path("purelib"), rx=RARELY_IMPORTED, quiet=2, workers=0)
