//! No output replaces a file of another kind, or takes the extension of another format.

use crate::detect_support::TestDirectory;

const DETECT: &str = "gmmvad detect -m energy";
const EXTRACT: &str = "gmmvad extract -m energy";

#[test]
fn no_output_option_replaces_a_recording() {
    let directory =
        TestDirectory::with_recordings(&["a.WAV", "b.wav", "no-extension", "corpus/speech/c.wav"]);
    directory.write_file("labels.csv", "file,start,end,label\nb,0,1,speech\n");
    directory.assert_success("cp a.WAV hidden.csv; ln -s a.WAV link; gmmvad export musan -o ubm");
    let list_checksums = || directory.assert_success("find . -type f | sort | xargs cksum");
    let expected = list_checksums();
    for command in [
        "detect b.wav -o",
        "detect b.wav --scores",
        "classify b.wav -o",
        "tag b.wav -o",
        "cluster b.wav -o",
        "extract b.wav -o",
        "extract b.wav -o out.wav --map",
        "features b.wav -o",
        "plot b.wav -o",
        "labels convert labels.csv --format csv -o",
        "eval --reference labels.csv --hypothesis labels.csv --report",
        "report --reference labels.csv --hypothesis labels.csv -o",
        "import ubm/speech.ubm ubm/music.ubm ubm/noise.ubm -o",
        "export musan -o",
        "train corpus -o",
        "tune corpus -o",
        "cross-validate corpus --segments",
        "mix corpus -o",
        "join corpus -o",
        "shard sum mixtures statistics -o",
        "speaker train corpus -o",
        "speaker compare labels.csv --csv",
    ] {
        for output in ["a.WAV", "no-extension", "hidden.csv", "link"] {
            directory.assert_failure(
                &format!("gmmvad {command} {output}"),
                &format!("error: {output}: "),
            );
        }
    }
    directory.assert_failure(&format!("{DETECT} b.wav --vad a.WAV"), "a.WAV: ");
    assert_eq!(list_checksums(), expected);
}

#[test]
fn overwrite_replaces_a_recording_but_never_an_input() {
    let directory = TestDirectory::with_recordings(&["glob/a.wav", "glob/b.wav", "recording"]);
    let original = directory.read_bytes("glob/a.wav");
    directory.assert_failure(&format!("{EXTRACT} -o glob/*.wav"), "--overwrite");
    directory.assert_failure(
        &format!("{DETECT} --overwrite -o glob/*.wav"),
        "cannot be written as .wav",
    );
    directory.assert_failure(
        &format!("{EXTRACT} --overwrite glob/a.wav -o glob/a.wav"),
        "also an input",
    );
    directory
        .assert_failure(&format!("{DETECT} --overwrite recording -o recording"), "also an input");
    assert!(directory.read_bytes("glob/a.wav") == original);
    directory.assert_success(&format!("{EXTRACT} --overwrite -o glob/*.wav"));
    assert!(directory.read_bytes("glob/a.wav").len() < original.len() / 2);
    directory.assert_success(&format!("{DETECT} --overwrite glob/b.wav -o recording"));
    assert!(directory.read_text("recording").starts_with("file,start"));
}

#[test]
fn extract_replaces_its_own_output_unless_a_wildcard_selected_it() {
    let directory = TestDirectory::with_recordings(&["x.wav", "y.wav", "one/talk.wav"]);
    directory.write_file("empty.wav", "");
    for arguments in [
        "x.wav -o out/a.wav",
        "y.wav -o out/a.wav",
        "y.wav -o out/b.wav",
        "-o speech.wav x.wav",
        "x.wav -o empty.wav",
        "one -o one/speech.wav",
        "x.wav --split -o pieces/",
    ] {
        directory.assert_success(&format!("{EXTRACT} {arguments} && {EXTRACT} {arguments}"));
    }
    for arguments in ["-o out/*.wav", "-o pieces/*.wav", "x.wav -o pieces/*490*.wav"] {
        directory.assert_failure(&format!("{EXTRACT} {arguments}"), "--overwrite");
    }
    directory.assert_failure(&format!("{EXTRACT} speech.wav -o speech.wav"), "also an input");
}

#[test]
#[ignore = "needs sox and Python"]
fn other_programs_read_the_samples_of_a_tagged_wav() {
    let directory = TestDirectory::with_recordings(&["a.wav"]);
    directory.assert_success(&format!(
        "{EXTRACT} --pad 3 -o out.wav a.wav; tail -c 96000 a.wav > expected.raw"
    ));
    directory.assert_success("sox out.wav -t raw - | cmp - expected.raw");
    let script =
        "import sys, wave; sys.stdout.buffer.write(wave.open('out.wav').readframes(10**6))";
    directory.assert_success(&format!("python3 -c \"{script}\" | cmp - expected.raw"));
}

#[test]
fn a_segments_file_is_protected_while_a_table_refers_to_it() {
    let directory = TestDirectory::with_recordings(&["data/a.wav"]);
    directory.write_file("data/wav.scp", "caffe data/a.wav\n");
    directory.write_file("data/utt2spk", "caffe caffe\n");
    let command = format!("{DETECT} data/wav.scp -o data/segments --vad data/vad.scp");
    let (status, _, messages) = directory.run_shell(&format!("{command} && {command}"));
    assert!(status == Some(0) && messages.contains("--vad is keyed by the inputs"), "{messages}");
    let command = format!("{DETECT} data/wav.scp -o data/segments");
    let segments = "utterance-1 caffe 0.3 2.3\n";
    for (name, content) in [
        ("text", &b"\xef\xbb\xbfutterance-1\tcaf\xe9\r\n"[..]),
        ("utt2dur", b"other 1\nutterance-1 2\n"),
        ("feats.scp", b"utterance-1 feats.ark:12\n"),
        ("spk2utt", b"caffe other utterance-1\n"),
        ("utt2spk", b"utterance-1 caffe\n"),
    ] {
        directory.write_file("data/segments", segments);
        directory.write_file(&format!("data/{name}"), content);
        let expected = format!("{name} refers to its utterance utterance-1");
        directory.assert_failure(&command, &expected);
        directory.assert_failure("cd data; gmmvad classify a.wav -o segments", &expected);
        assert_eq!(directory.read_text("data/segments"), segments);
        directory.assert_success(&format!("{command} --overwrite && rm data/{name}"));
        assert!(directory.read_text("data/segments").starts_with("caffe-00000490-00001260 "));
    }
    directory.assert_failure(&format!("{DETECT} data/a.wav --vad data/wav"), "data/wav.scp: ");
}

#[test]
fn an_extension_of_another_format_is_an_error() {
    let directory = TestDirectory::with_recordings(&["a.wav"]);
    for extension in ["jsonl", "SRT", "vtt", "tsv", "wav", "mp3", "xlsx", "html", "csv.gz", "npy"] {
        for command in ["detect", "detect --format csv", "classify", "tag", "cluster"] {
            directory.assert_failure(
                &format!("gmmvad {command} a.wav -o out.{extension}"),
                "expected a .csv",
            );
        }
    }
    directory.assert_failure("gmmvad classify a.wav -o out.json", "cannot be written as .json");
    directory.assert_failure("gmmvad detect a.wav --format rttm -o out.csv", "expected a .rttm");
    directory.assert_failure("gmmvad extract a.wav -o out.wav --map map.json", "expected a .csv");
    directory.assert_failure("gmmvad extract a.wav --split -o out.mp3", "give a directory");
    directory.assert_failure("gmmvad detect a.wav --scores scores.csv", "give a directory");
    assert_eq!(directory.assert_success("ls -A"), "a.wav\n");
    for name in ["out.txt", "out.CSV", "out.1", "out"] {
        directory.assert_success(&format!("{DETECT} a.wav -o {name}"));
        assert!(directory.read_text(name).starts_with("file,start,end,label\n"));
    }
    directory.assert_success("gmmvad labels convert out.CSV -o track.txt");
    assert!(directory.read_text("track.txt").starts_with("0.490\t1.260\tspeech\n"));
}

#[test]
fn vad_appends_its_extensions_to_a_numbered_name() {
    let directory = TestDirectory::with_recordings(&["a.wav", "b.wav"]);
    directory
        .assert_success(&format!("{DETECT} a.wav --vad vad.1 && {DETECT} b.wav --vad vad.2.scp"));
    assert_eq!(directory.assert_success("ls vad*"), "vad.1.ark\nvad.1.scp\nvad.2.ark\nvad.2.scp\n");
    assert!(directory.read_text("vad.1.scp").ends_with("/vad.1.ark:2\n"));
}

#[test]
fn a_data_set_replaces_an_earlier_one_only_with_overwrite() {
    let directory = TestDirectory::with_recordings(&["corpus/speech/a.wav", "corpus/music/b.wav"]);
    assert_eq!(directory.run_shell("gmmvad join corpus -o out").0, Some(0));
    let expected = directory.read_bytes("out/reference.csv");
    directory.write_file("out/reference.csv", "edited");
    directory.write_file("out/notes.md", "kept");
    directory.assert_failure("gmmvad join corpus -o out", "--overwrite");
    let (status, _, messages) = directory.run_shell("gmmvad join corpus -o out --overwrite");
    assert!(status == Some(0) && messages.contains("also holds 1 files"), "{messages}");
    assert_eq!(directory.read_bytes("out/reference.csv"), expected);
    assert_eq!(
        directory.assert_success("ls -A out"),
        "joined-000000.wav\nnotes.md\nreference.csv\n"
    );
}
