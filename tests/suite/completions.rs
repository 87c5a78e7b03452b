//! `gmmvad completions`.

use std::process::Command;

use crate::common::create_command;

fn generate_script(shell: &str) -> String {
    let assertion = create_command().args(["completions", shell]).assert().success();
    String::from_utf8(assertion.get_output().stdout.clone()).unwrap()
}

#[test]
fn every_script_lists_subcommands_and_options() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = generate_script(shell);
        for name in ["cross-validate", "convert", "min-silence", "lab-times"] {
            assert!(script.contains(name), "the {shell} script lacks {name}");
        }
    }
}

#[test]
#[cfg(unix)]
fn bash_completes_a_nested_subcommand() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("completions"), generate_script("bash")).unwrap();
    let script = "source ./completions; COMP_WORDS=(gmmvad labels co); COMP_CWORD=2; \
                  _gmmvad gmmvad co labels; echo \"${COMPREPLY[@]}\"";
    let output =
        Command::new("bash").args(["-c", script]).current_dir(&directory).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "convert compare\n");
}
