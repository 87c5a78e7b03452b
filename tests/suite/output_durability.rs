//! Outputs are synced before they get their names, and signals leave no temporary file.

use crate::detect_support::TestDirectory;

/// The names of the sync, link and rename calls that `command` makes, in order.
fn trace_commit_calls(directory: &TestDirectory, command: &str) -> Vec<String> {
    directory.assert_success(&format!(
        "strace -f -qq -o trace -e 'trace=/sync|^link|^rename' gmmvad {command}"
    ));
    let trace = directory.read_text("trace");
    let calls = trace.lines().filter_map(|line| line.split_once('(')?.0.split_whitespace().last());
    calls.map(String::from).collect()
}

#[test]
#[ignore = "needs strace"]
fn single_outputs_are_synced_first_and_batches_in_groups() {
    let directory = TestDirectory::with_recordings(&["a.wav"]);
    directory.assert_success("gmmvad export musan -o ubm");
    for command in [
        "detect a.wav -o a.csv",
        "extract a.wav -o out.wav",
        "features a.wav -o a.npy",
        "import ubm/speech.ubm ubm/music.ubm ubm/noise.ubm -o a.gmmvad",
    ] {
        assert_eq!(
            trace_commit_calls(&directory, command),
            ["fsync", "linkat", "fsync"],
            "{command}"
        );
    }
    directory.assert_success("mkdir in; for i in $(seq 200); do ln a.wav in/$i.wav; done");
    let calls = trace_commit_calls(&directory, "detect -m energy in -o out/");
    let link_count = calls.iter().filter(|call| *call == "linkat").count();
    let group_count = calls.chunk_by(PartialEq::eq).filter(|run| run[0] == "linkat").count();
    assert!(link_count == 200 && group_count < 100 && calls[0].contains("sync"), "{calls:?}");
}

#[test]
#[ignore = "needs strace"]
fn a_rerun_cleans_up_after_a_kill_between_two_files() {
    let directory = TestDirectory::with_recordings(&["a.wav"]);
    let extract = "gmmvad extract -m energy a.wav --split -o out";
    directory.assert_success(extract);
    let kill = "strace -f -qq -o trace -e inject=linkat:signal=KILL:when=2";
    assert_ne!(directory.run_shell(&format!("{kill} {extract} --pad 0.1")).0, Some(0));
    assert_eq!(directory.assert_success("ls out").lines().count(), 3);
    directory.assert_success(&format!("{extract} --pad 0.2"));
    assert_eq!(
        directory.assert_success("ls out"),
        "a-00000290-00001460.wav\na-00001790-00002710.wav\n"
    );
}

#[test]
#[ignore = "needs strace"]
fn a_signal_removes_a_named_staging_file() {
    let directory = TestDirectory::with_recordings(&["a.wav"]);
    // Without /proc/self/fd an unnamed file cannot be linked, so the staging file gets a name.
    let hide_proc = "strace -D -f -qq -o trace -P /proc/self/fd -e inject=statx:error=ENOENT";
    let output = directory.run_shell(&format!(
        "mkdir out; mkfifo pipe; {hide_proc} gmmvad detect pipe -o out/a.csv & exec 3> pipe; \
         ls -A out | wc -l; kill $!; wait $!; echo $?; ls -A out"
    ));
    assert_eq!(output.1, "1\n143\n");
}

#[test]
fn a_signal_removes_a_staging_directory_unless_it_is_ignored() {
    let directory = TestDirectory::with_recordings(&[
        "corpus/speech/a.wav",
        "corpus/music/b.wav",
        "out/kept.wav",
    ]);
    let output = directory.run_shell(
        "trap '' HUP; gmmvad mix corpus --events --hours 10 -o out --overwrite & \
         while kill -0 $! && ! ls -d out/.gmmvad-* > /dev/null; do sleep 0.01; done; \
         kill -HUP $!; sleep 0.1; kill -TERM $!; wait $!; echo $?; ls -A out",
    );
    assert_eq!(output.1, "143\nkept.wav\n", "{}", output.2);
}

#[test]
fn extract_to_standard_output_names_no_temporary_file() {
    let directory = TestDirectory::with_recordings(&["a.wav"]);
    // The size limit kills the process while it writes its copy of the output.
    let output = directory.run_shell(
        "mkdir tmp; (ulimit -c 0; ulimit -f 8; TMPDIR=tmp exec gmmvad extract -m energy a.wav -o -); \
         kill -l $?; ls -A tmp",
    );
    assert_eq!(output.1, "XFSZ\n");
}
