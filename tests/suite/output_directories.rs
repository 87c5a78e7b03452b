//! Output directories across reruns, other runs and concurrent jobs.

use crate::detect_support::{TestDirectory, generate_bursts, parse_rows, write_wav};

const DETECT: &str = "gmmvad detect -m energy";
const EXTRACT: &str = "gmmvad extract -m energy";

fn list_directory(directory: &TestDirectory, name: &str) -> Vec<String> {
    directory
        .assert_success(&format!("LC_ALL=C ls -d {name}/*"))
        .lines()
        .map(String::from)
        .collect()
}

/// The sorted `output` column of a map.
fn list_map_outputs(map: &str) -> Vec<String> {
    let mut outputs: Vec<_> = parse_rows(map).iter().map(|row| row[3].to_owned()).collect();
    outputs.sort();
    outputs
}

#[test]
fn an_equal_stem_from_another_run_is_refused() {
    let directory = TestDirectory::with_recordings(&["monday/call.wav"]);
    write_wav(
        &directory.get_path("tuesday/call.wav"),
        16_000,
        1,
        16,
        &generate_bursts(16_000, 1)[8_000..],
    );
    for command in [
        "detect -m energy -o out/",
        "detect -m energy -f textgrid -o out/",
        "detect -m energy --scores out",
        "extract -m energy -o out/",
        "extract -m energy --split -o out/",
        "features -o out/",
        "plot -m energy -o out/",
    ] {
        directory.assert_success(&format!(
            "rm -rf out; gmmvad {command} monday; gmmvad {command} ./monday/call.wav"
        ));
        let first_checksums = directory.assert_success("cksum out/*");
        directory.assert_failure(&format!("gmmvad {command} tuesday"), "monday/call.wav");
        assert_eq!(directory.assert_success("cksum out/*"), first_checksums);
        directory.assert_success(&format!(
            "gmmvad {command} tuesday --overwrite && gmmvad {command} tuesday"
        ));
        let second_checksums = directory.assert_success("cksum out/*");
        assert_ne!(second_checksums, first_checksums);
        assert_eq!(second_checksums.lines().count(), first_checksums.lines().count());
        directory.assert_success(&format!("rm out/*; gmmvad {command} monday"));
    }
    directory.assert_success(&format!("{DETECT} monday -o csv/"));
    directory.assert_failure(&format!("{DETECT} monday --scores csv"), "holds the segments of");
    directory.assert_success(&format!("{DETECT} monday -o 1.csv; {DETECT} tuesday -o 2.csv"));
    directory.assert_success(
        "gmmvad labels convert 1.csv -o labels/; gmmvad labels convert 1.csv -o labels/",
    );
    directory.assert_failure("gmmvad labels convert 2.csv -o labels/", "--overwrite");
}

#[test]
fn a_second_piped_run_does_not_replace_the_first() {
    let directory = TestDirectory::with_recordings(&["a.wav"]);
    write_wav(&directory.get_path("b.wav"), 16_000, 1, 16, &generate_bursts(16_000, 1)[4_000..]);
    directory.write_file("a.csv", "call,0,1,speech\n");
    directory.write_file("b.csv", "call,0,2,speech\n");
    for (extension, command) in [
        ("wav", "detect -m energy -"),
        ("wav", "detect -m energy /dev/stdin"),
        ("wav", "extract -m energy --split --max-segment 0.03 -"),
        ("csv", "labels convert -"),
    ] {
        let format_run = |name| format!("cat {name}.{extension} | gmmvad {command} -o out/");
        directory.assert_success(&format!("rm -rf out; {}", format_run("a")));
        let first_checksums = directory.assert_success("cksum out/*");
        directory.assert_failure(&format_run("b"), "an earlier stream from");
        assert_eq!(directory.assert_success("cksum out/*"), first_checksums);
        directory.assert_success(&format!("{} --overwrite", format_run("b")));
        assert_ne!(directory.assert_success("cksum out/*"), first_checksums);
    }
    // A redirected file has a path, so a rerun is recognised.
    directory.assert_success(&format!("{DETECT} - -o new/ < a.wav && {DETECT} - -o new/ < a.wav"));
}

#[test]
fn a_copied_project_reruns_but_an_edited_output_is_kept() {
    let directory = TestDirectory::with_recordings(&["project/a.wav"]);
    let command = format!("{DETECT} a.wav -o out/ && {EXTRACT} a.wav -o out/");
    directory
        .assert_success(&format!("cd project; {command}; cp -r . ../copy; cd ../copy; {command}"));
    directory.write_file("copy/out/a.csv", "edited");
    directory.assert_failure(&format!("cd copy; {command}"), "out/a.csv: this was modified");
    assert_eq!(directory.read_text("copy/out/a.csv"), "edited");
}

#[test]
fn a_rerun_removes_only_its_own_unmodified_stale_pieces() {
    let directory =
        TestDirectory::with_recordings(&["a.wav", "a-1.wav", "pieces/a-00000000-00000001.wav"]);
    let mut expected = list_map_outputs(
        &directory.assert_success(&format!("{EXTRACT} a-1.wav --split -o pieces")),
    );
    // More pieces than the process may have open files.
    let many = "--max-segment 0.03 --split -o pieces";
    write_wav(&directory.get_path("a.wav"), 16_000, 1, 16, &generate_bursts(16_000, 1).repeat(4));
    let stale = list_map_outputs(
        &directory.assert_success(&format!("ulimit -n 100; {EXTRACT} a.wav {many}")),
    );
    assert!(stale.len() > 150);
    assert_eq!(list_directory(&directory, "pieces").len(), stale.len() + 3);
    directory.write_file(&stale[5], "edited");
    expected.extend([stale[5].clone(), "pieces/a-00000000-00000001.wav".to_owned()]);
    let mut kept = expected.clone();
    kept.sort();

    expected.extend(list_map_outputs(
        &directory.assert_success(&format!("{EXTRACT} a.wav --split -o pieces")),
    ));
    expected.sort();
    assert_eq!(list_directory(&directory, "pieces"), expected);
    directory.assert_success(&format!("{EXTRACT} a.wav --min-speech 10 --split -o pieces"));
    assert_eq!(list_directory(&directory, "pieces"), kept);
}

#[test]
fn a_run_does_not_read_its_own_outputs() {
    for options in ["--split -o in/out/", "-o in/out/", "--split -o in"] {
        let directory = TestDirectory::with_recordings(&["in/talk.wav"]);
        let command = format!("{EXTRACT} in {options} && find in | sort");
        let expected = directory.assert_success(&command);
        assert_eq!(directory.assert_success(&command), expected);
        let (status, map, messages) =
            directory.run_shell(&format!("{EXTRACT} $(find in -name '*.wav') {options}"));
        assert!(status == Some(0) && expected.starts_with(&map) && messages.contains("skipped"));
        // For another output path they are ordinary recordings.
        assert!(parse_rows(&directory.assert_success("gmmvad classify -m energy in")).len() > 1);
    }
}

#[test]
fn a_map_row_is_printed_after_its_file_exists() {
    let directory = TestDirectory::with_recordings(&["a.wav", "b.wav", "c.wav"]);
    let check = "while IFS=, read -r _ _ _ path _; do test -e $path && echo exists; done";
    assert_eq!(
        directory.assert_success(&format!("{EXTRACT} ?.wav --split -o out | {check}")),
        "exists\n".repeat(6)
    );
}

#[test]
fn concurrent_shards_share_an_index_that_stays_small() {
    let directory = TestDirectory::with_recordings(&["in/0.wav", "other/0.wav"]);
    directory.assert_success(
        "for i in $(seq 39); do ln in/0.wav in/$i.wav; ln in/0.wav other/$i.wav; done",
    );
    for pad in ["0", "0.01", "0.02", "0.03", "0.04", "0.05"] {
        let job = format!("{EXTRACT} in --split --pad {pad} -o in/out/ --shard $j/4 --map $j.csv");
        directory.assert_success(&format!("for j in 1 2 3 4; do {job} & done; wait"));
        assert_eq!(list_directory(&directory, "in/out").len(), 80);
    }
    assert!(directory.read_text("in/out/.gmmvad-index").lines().count() <= 2 * 40 + 64);
    let refused = format!("for f in other/*; do {EXTRACT} $f --split -o in/out/; done 2>&1");
    assert_eq!(directory.run_shell(&refused).1.matches("--overwrite").count(), 40);
}

#[test]
fn the_second_of_two_concurrent_jobs_with_one_stem_fails() {
    let directory = TestDirectory::with_recordings(&["monday/call.wav", "tuesday/other.wav"]);
    // The first job passes its initial check, then waits for the pipe until the second has ended.
    let second_job = format!("{DETECT} monday -o out/; cat tuesday/other.wav");
    directory.assert_failure(
        &format!("mkfifo call.wav; ({second_job}) > call.wav & {DETECT} call.wav -o out/"),
        "monday/call.wav",
    );
}

#[test]
fn a_damaged_index_loses_no_later_record_and_deletes_nothing_outside() {
    let directory = TestDirectory::with_recordings(&["a.wav", "other/a.wav"]);
    let first =
        list_map_outputs(&directory.assert_success(&format!("{EXTRACT} a.wav --split -o out")));
    directory.assert_success(&format!("cp -p {} outside.wav", first[0]));
    let line = directory.read_text("out/.gmmvad-index");
    let escaping_line = line.replace(&first[0]["out/".len()..], "../outside.wav");
    directory.write_file(
        "out/.gmmvad-index",
        format!("{line}{escaping_line}{}", &line[..line.len() / 2]),
    );
    for pad in ["0.1", "0.2"] {
        let map = directory.assert_success(&format!("{EXTRACT} a.wav --split --pad {pad} -o out"));
        assert_eq!(list_directory(&directory, "out"), list_map_outputs(&map));
    }
    assert!(directory.get_path("outside.wav").exists());
}

#[test]
fn results_under_other_tracks_or_ids_stay_with_a_warning() {
    let directory = TestDirectory::with_recordings(&["monday/a.wav", "tuesday/a.wav"]);
    let extract = "gmmvad extract -m musan --priors speech=1,music=0,noise=0 --split -o out/";
    directory.assert_success(&format!("{extract} monday"));
    let pieces = directory.assert_success("ls out");
    assert!(pieces.starts_with("a-"), "{pieces}");
    for arguments in ["monday --keep music", "monday tuesday"] {
        let (status, _, messages) = directory.run_shell(&format!("{extract} {arguments}"));
        assert!(status == Some(0) && messages.contains("keeps earlier results"), "{messages}");
        assert_eq!(directory.assert_success("ls out | grep ^a-"), pieces);
    }
}
