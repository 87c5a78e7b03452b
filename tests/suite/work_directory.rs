//! The feature cache, resuming, and the shard commands.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gmmvad_core::internal::container;

use crate::sounds::write_wav;
use crate::training::{create_corpus, generate_clip, run_command};

const TRAIN_COMMAND: &str = "train corpus -k 2 --delta-order 1 -o model";

fn train_model(root: &Path, options: &str) -> Vec<u8> {
    run_command(root, format!("{TRAIN_COMMAND} {options}").trim()).unwrap();
    fs::read(root.join("model")).unwrap()
}

fn list_files(directory: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(directory).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

#[test]
fn cached_features_are_reused_only_while_audio_and_settings_match() {
    let root = create_corpus();
    let root = root.path();
    let train_cached = |options: &str| train_model(root, format!("--work work {options}").trim());
    let list_modification_times = || -> Vec<_> {
        let files = list_files(&root.join("work/features"));
        files.iter().map(|file| file.metadata().unwrap().modified().unwrap()).collect()
    };
    let first = train_model(root, "");
    assert!(train_cached("") == first);
    let before = list_modification_times();
    assert!(train_cached("--seed 3") == train_model(root, "--seed 3"));
    assert_eq!(list_modification_times(), before);

    // Other audio of the same size, under the same modification time.
    let file = root.join("corpus/music/music-2.wav");
    let modified = file.metadata().unwrap().modified().unwrap();
    write_wav(&file, &generate_clip("music", 99));
    fs::File::options().write(true).open(&file).unwrap().set_modified(modified).unwrap();
    let second = train_model(root, "");
    assert!(second != first && train_cached("") == second);
    assert_eq!(list_modification_times().len(), before.len());

    for file in list_files(&root.join("work")) {
        let bytes = fs::read(&file).unwrap();
        fs::write(file, &bytes[..bytes.len() * 9 / 10]).unwrap();
    }
    assert!(train_cached("") == second);
    for options in ["--subsample 3", "--cepstra 9"] {
        assert!(train_cached(options) == train_model(root, options));
    }
}

#[test]
fn killed_run_leaves_no_output_and_resumes_to_the_same_model() {
    use std::io::{BufRead, BufReader};
    let root = create_corpus();
    let root = root.path();
    let mut child = Command::new(env!("CARGO_BIN_EXE_gmmvad"))
        .current_dir(root)
        .args(format!("{TRAIN_COMMAND} --work work --iterations 10000").split(' '))
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("iteration 3:")));
    assert!(
        run_command(root, &format!("{TRAIN_COMMAND} --work work"))
            .unwrap_err()
            .contains("another run")
    );
    child.kill().unwrap();
    child.wait().unwrap();
    if cfg!(target_os = "linux") {
        assert_eq!(
            fs::read_dir(root).unwrap().count(),
            2,
            "only the corpus and the work directory"
        );
    }

    let checkpoint =
        list_files(&root.join("work")).into_iter().find(|file| file.ends_with("mixtures"));
    let bytes = fs::read(checkpoint.unwrap()).unwrap();
    let (header, _) = container::decode::<serde_json::Value>(&bytes).unwrap();
    let iteration_count = header["iterations_done"].as_u64().unwrap();
    let options = format!("--iterations {}", iteration_count + 2);
    let output = crate::common::create_command()
        .current_dir(root)
        .args(format!("{TRAIN_COMMAND} --work work {options}").split(' '))
        .output()
        .unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(
        iteration_count >= 2 && stderr.matches("speech K=2 iteration").count() == 2,
        "{stderr}"
    );
    assert!(fs::read(root.join("model")).unwrap() == train_model(root, &options));
}

#[test]
fn shard_commands_run_an_iteration_and_reject_mismatched_statistics() {
    let root = create_corpus();
    let root = root.path();
    train_model(root, "--work work --iterations 1");
    let files = list_files(&root.join("work"));
    let checkpoint = files.iter().find(|file| file.ends_with("mixtures")).unwrap();
    let run_shard =
        |line: &str| run_command(checkpoint.parent().unwrap(), &format!("shard {line}"));
    run_shard("accumulate mixtures frames.json --shard 1/2 -o a").unwrap();
    run_shard("accumulate mixtures frames.json --shard 2/2 -o b").unwrap();
    run_shard("accumulate mixtures frames.json -o whole").unwrap();
    run_shard("sum mixtures a b -o both").unwrap();
    run_shard("update mixtures both -o next").unwrap();
    for (line, cause) in [
        ("update mixtures b -o wrong", "shard 1 of 2 is missing"),
        ("sum mixtures both a -o wrong", "a: shard 1 is already counted"),
        ("sum mixtures a whole -o wrong", "number of shards differ"),
        ("update next both -o wrong", "accumulated with other mixtures"),
        ("update mixtures both -o mixtures", "also an input"),
        ("accumulate mixtures frames.json --shard 3/2 -o wrong", "J from 1 to N"),
    ] {
        assert!(run_shard(line).unwrap_err().contains(cause), "{line}");
    }
    let sharded_bytes = fs::read(checkpoint.with_file_name("next")).unwrap();
    train_model(root, "--work work --iterations 2");
    assert!(fs::read(checkpoint).unwrap() == sharded_bytes);
}

#[test]
fn concatenated_detection_shards_equal_the_unsharded_output() {
    let root = create_corpus();
    let detect = |options: &str| {
        run_command(root.path(), format!("detect corpus --model energy -f rttm {options}").trim())
            .unwrap()
    };
    let parts: String = (1..=13).map(|job| detect(&format!("--shard {job}/13"))).collect();
    assert!(parts.lines().count() >= 10 && parts == detect(""));
}

/// A limit on file size fails a write halfway, as a full disk does.
#[cfg(unix)]
#[test]
fn write_failure_names_the_path_and_leaves_no_partial_file() {
    let root = create_corpus();
    let root = root.path();
    for (options, expected) in [("", "TMPDIR or --work"), ("--work work", "work/features/")] {
        let line = format!("trap '' XFSZ; ulimit -f 4; exec \"$0\" {TRAIN_COMMAND} {options}");
        let arguments = ["-c", &line, env!("CARGO_BIN_EXE_gmmvad")];
        let output = Command::new("sh").current_dir(root).args(arguments).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && stderr.contains(expected), "{stderr}");
        assert!(!root.join("model").exists());
    }
    // The silent recording's file is small enough to be written.
    assert!(list_files(&root.join("work/features")).len() <= 1);
    assert!(train_model(root, "--work work") == train_model(root, ""));
}
