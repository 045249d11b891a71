//! The cheap part of installing. `tests/installs` does the real builds.

use std::process::Command;

use walkdir::WalkDir;

use crate::support::{Project, RUNTIME, Ran, repository};

#[test]
fn the_package_holds_every_file_that_the_binary_embeds() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["package", "--list", "--allow-dirty", "--offline"]).current_dir(repository(""));
    let listed = Ran::of(cargo.output().unwrap()).with_status(0).stdout;
    for folder in ["ansible_modules", "artifacts", "src"] {
        let entries = WalkDir::new(repository(folder)).into_iter();
        for entry in entries.filter_entry(|entry| entry.file_name() != "__pycache__").flatten() {
            let name = entry.path().strip_prefix(repository("")).unwrap().to_str().unwrap();
            assert!(entry.path().is_dir() || listed.lines().any(|line| line == name), "{name}");
        }
    }
}

#[test]
fn a_missing_python_or_venv_is_named_with_its_remedy() {
    let project = Project::new();
    let [data, programs] = [project.home(), project.path("bin")].map(|it| it.display().to_string());
    project.shell("mkdir bin");
    let setup = |project: &Project| {
        let mut setup = project.command("setup");
        setup.env("CLOUNI_RUNTIME", "").env("XDG_DATA_HOME", &data).env("PATH", &programs);
        Ran::of(setup.output().unwrap()).with_status(1)
    };
    setup(&project).says(&["no working `python3`", "install Python 3.11 or newer"]);

    // A real Python, with the module taken away as Debian takes it.
    let hide = "import sys; sys.modules['ensurepip'] = None; exec(sys.argv[-1])";
    project.write(
        "bin/python3",
        &format!("#!/bin/sh\nexec '{}' -c \"{hide}\" \"$@\"", RUNTIME.python().display()),
    );
    project.shell("chmod +x bin/python3");
    setup(&project).says(&["lacks the `venv`", "apt install python3."]);
}

#[test]
fn a_missing_ssh_is_named_with_its_remedy() {
    let project = Project::new().with_env("PATH", "/nonexistent");
    project.run("init");
    project
        .exits(1, "deploy -t template.yaml -c test -i address=127.0.0.2")
        .says(&["there is no `ssh` on PATH", "Install OpenSSH's client"]);
}

#[test]
fn the_install_script_names_each_missing_program() {
    let project = Project::new();
    let script =
        format!("PATH=/nonexistent '{}' || echo exit=$?", repository("install.sh").display());
    project.shell(&script).says(&[
        "https://rustup.rs",
        "`cc` is missing",
        "python3-venv",
        "openssh-client",
        "exit=1",
    ]);
    assert!(!project.home().join(".local").exists());
}

#[test]
fn an_account_with_no_home_of_its_own_works_in_the_one_that_it_is_given() {
    let project = Project::new().with_env("LOGNAME", "no-such-account");
    project.write(
        "copy.yml",
        "
        - {copy: {content: a, dest: $PROJECT/copied}, register: copied}
        - assert:
            that: copied.src.startswith(lookup('env', 'HOME'))",
    );
    project.nodes("app: {type: SoftwareComponent, requirements: [host: machine], interfaces: {Standard: {create: copy.yml}}}");
    project.deploy("");
    assert_eq!(project.read("copied"), "a");
}
