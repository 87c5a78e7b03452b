//! `gmmvad detect` and `gmmvad classify`, run as a user runs them.

use gmmvad::Model;
use gmmvad::model::BUNDLED;

use crate::detect_support::{
    BURSTS, StreamOutput, TestDirectory, generate_bursts, generate_varied_signal, parse_rows,
    score_shift, write_wav,
};

const DETECT: &str = "gmmvad detect --model energy";

#[test]
fn every_format_holds_the_same_segments() {
    let directory = TestDirectory::with_recordings(&["a.wav"]);
    let csv = directory.assert_success(&format!("{DETECT} a.wav"));
    assert_eq!(csv, "file,start,end,label\na,0.490,1.260,speech\na,1.990,2.510,speech\n");
    for (name, format, expected_text) in [
        ("a.json", "json", r#"{"start": 0.490, "end": 1.260, "label": "speech"}"#),
        ("a.rttm", "rttm", "SPEAKER a 1 0.490 0.770 <NA> <NA> speech <NA> <NA>\n"),
        ("a.TextGrid", "textgrid", "xmin = 1.990\n            xmax = 2.510\n"),
        ("segments", "segments", "a-00000490-00001260 a 0.490 1.260\n"),
    ] {
        let printed = directory.assert_success(&format!("{DETECT} a.wav --format {format}"));
        assert!(printed.contains(expected_text), "{printed}");
        directory.assert_success(&format!("{DETECT} a.wav -o {name}"));
        assert_eq!(directory.read_text(name), printed);
    }
    let track = directory.assert_success(&format!("{DETECT} a.wav --format audacity"));
    assert_eq!(track, "0.490\t1.260\tspeech\n1.990\t2.510\tspeech\n");
    assert_eq!(
        directory.assert_success(&format!("cat a.wav | {DETECT} -")),
        csv.replace("\na,", "\nstdin,")
    );
}

#[test]
fn scores_match_the_library() {
    let (directory, samples) =
        (TestDirectory::with_recordings(&[]), generate_varied_signal(1, 16_000, 4.0, true));
    write_wav(&directory.get_path("a.wav"), 16_000, 1, 32, &samples);
    for name in BUNDLED {
        let model = Model::load(name).unwrap();
        directory.assert_success(&format!("gmmvad detect a.wav --model {name} --scores scores"));
        let text = directory.read_text("scores/a.csv");
        assert!(
            text.starts_with(&format!("time,{}\n", model.decision().get_track_names().join(",")))
        );
        let rows = parse_rows(&text);
        assert_eq!((rows.len(), rows[399][0], score_shift(&model)), (400, "3.990", 0.01));
        let scores: Vec<f32> =
            rows.iter().flat_map(|row| &row[1..]).map(|cell| cell.parse().unwrap()).collect();
        let expected =
            StreamOutput::from_samples(&model, 16_000, &samples, &[usize::MAX]).get_scores();
        assert_eq!(scores.len(), expected.len());
        assert!(
            scores.iter().zip(expected).all(|(actual, expected)| (actual - expected).abs() < 3e-7)
        );
    }
}

#[test]
fn vad_marks_each_frame_in_kaldis_binary_form() {
    let directory = TestDirectory::with_recordings(&["a.wav", "b c.wav"]);
    directory.assert_success(&format!("{DETECT} a.wav --vad vad.scp"));
    let is_loud = |frame| (49..126).contains(&frame) || (199..251).contains(&frame);
    let values = (0..300).flat_map(|frame| f32::from(is_loud(frame)).to_le_bytes());
    let ark: Vec<u8> =
        b"a \0BFV \x04".iter().copied().chain(300u32.to_le_bytes()).chain(values).collect();
    assert_eq!(directory.read_bytes("vad.ark"), ark);
    assert!(directory.read_text("vad.scp").ends_with("/vad.ark:2\n"));
    directory.assert_success(&format!("cp a.wav 'b c.wav' && {DETECT} 'b c.wav' --vad vad.scp"));
    assert!(directory.read_text("vad.scp").starts_with("b%20c "));
}

#[test]
fn a_batch_keeps_its_order_and_continues_after_a_bad_file() {
    let directory = TestDirectory::with_recordings(&["c.wav", "a.wav"]);
    write_wav(
        &directory.get_path("long.wav"),
        16_000,
        1,
        16,
        &generate_bursts(16_000, 1).repeat(30),
    );
    directory.write_file("bad.wav", "not audio");
    for command in ["detect", "classify"] {
        let run = |threads| {
            directory.run_shell(&format!("gmmvad {command} -m energy long.wav c.wav bad.wav gone.wav a.wav --threads {threads}"))
        };
        let (status, output, messages) = run(4);
        let mut ids: Vec<&str> = parse_rows(&output).iter().map(|row| row[0]).collect();
        ids.dedup();
        assert_eq!((status, ids), (Some(1), vec!["long", "c", "a"]));
        let expected_messages = ["bad.wav", "gone.wav", "2 of 5 recordings failed"];
        assert!(
            messages
                .lines()
                .zip(expected_messages)
                .filter(|(line, part)| line.contains(part))
                .count()
                == 3,
            "{messages}"
        );
        assert_eq!(run(1), (status, output, messages));
    }
    directory.write_file("kept.csv", "earlier");
    directory.assert_failure(
        &format!("{DETECT} bad.wav gone.wav -o kept.csv"),
        "all 2 recordings failed",
    );
    assert_eq!(directory.read_text("kept.csv"), "earlier");
}

#[test]
fn inputs_with_one_stem_get_a_file_each() {
    let directory = TestDirectory::with_recordings(&["in/x/a.wav", "in/y/a.wav"]);
    directory.assert_success(&format!("{DETECT} in --format textgrid -o grids --scores scores"));
    assert_eq!(
        directory.assert_success("ls grids scores"),
        "grids:\nx-a.TextGrid\ny-a.TextGrid\n\nscores:\nx-a.csv\ny-a.csv\n"
    );
    for output in ["", "-o -", "-o all.TextGrid", "-o in/x/a.wav"] {
        directory
            .assert_failure(&format!("{DETECT} in --format textgrid {output}"), "give a directory");
    }
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let directory = TestDirectory::with_recordings(&["a.wav"]);
    directory.write_file("wav.scp", "a cat a.wav |\n");
    directory.write_file("a.txt", "a.wav\n");
    directory.assert_success("ln -s a.wav link.csv");
    let before = directory.read_bytes("a.wav");
    for line in [
        "detect a.wav -o ./a.wav",
        "detect a.wav -o link.csv",
        "detect - -o a.wav < a.wav",
        "detect wav.scp --allow-commands -o a.wav",
        "detect wav.scp --vad wav.scp",
        "detect a.txt --format audacity -o .",
        "classify a.wav -o a.wav",
    ] {
        directory.assert_failure(&format!("gmmvad {line}"), "also an input");
    }
    for outputs in
        ["-o out/ --scores ./out", "-o new/../s/a.csv --scores s", "-o v.scp --vad v.ark"]
    {
        directory.assert_failure(&format!("{DETECT} a.wav {outputs}"), "two outputs");
    }
    assert_eq!(directory.read_bytes("a.wav"), before);
    assert_eq!(directory.assert_success("ls -A"), "a.txt\na.wav\nlink.csv\nwav.scp\n");
}

#[test]
fn a_closed_pipe_is_quiet_and_ends_an_endless_stream() {
    let directory = TestDirectory::with_recordings(&["a.wav"]);
    directory.assert_success("tail -c 96000 a.wav > a.raw");
    let endless = "while cat a.raw; do :; done 2> /dev/null";
    let detect = format!("timeout 60 {DETECT} - --raw-rate 16000 --energy-reference sliding");
    let output =
        directory.assert_success(&format!("{endless} | ({detect}; echo $? > status) | head -3"));
    assert_eq!((parse_rows(&output).len(), directory.read_text("status").as_str()), (2, "0\n"));
}

#[test]
fn files_are_completed_after_the_reader_has_exited() {
    let directory = TestDirectory::with_recordings(&["a.wav", "b.wav"]);
    let wait_for_exit = "while echo; do :; done 2> /dev/null";
    directory.assert_success(&format!(
        "(trap '' PIPE; {wait_for_exit}; {DETECT} a.wav b.wav --vad vad.scp) | true"
    ));
    assert_eq!(directory.read_text("vad.scp").lines().count(), 2);
}

#[test]
#[ignore = "needs util-linux's script"]
fn a_terminal_gets_a_progress_bar_for_a_batch_alone() {
    let directory = TestDirectory::with_recordings(&["a.wav", "b.wav"]);
    let run_in_terminal = |inputs| {
        directory.assert_success(&format!("TERM=xterm script -qec '{DETECT} {inputs}' /dev/null"))
    };
    assert!(run_in_terminal("a.wav b.wav").contains("0/2"));
    assert!(!run_in_terminal("a.wav").contains(['\x1b', '/']));
}

#[test]
fn classify_gives_the_winner_or_none() {
    let directory = TestDirectory::with_recordings(&[]);
    write_wav(&directory.get_path("zeros.wav"), 16_000, 1, 16, &[0.0; 16_000]);
    write_wav(&directory.get_path("a.wav"), 16_000, 1, 16, &generate_bursts(16_000, 1));
    let output = directory.assert_success(
        "gmmvad classify -m musan --priors speech=0,music=1,noise=0 a.wav zeros.wav",
    );
    assert_eq!(output, "file,label,score\na,music,1.0000\nzeros,(none),0.0000\n");
    let loud: f64 = BURSTS.iter().map(|burst| burst.end - burst.start).sum();
    let fraction: f64 = parse_rows(&directory.assert_success("gmmvad classify -m energy a.wav"))[0]
        [2]
    .parse()
    .unwrap();
    assert!((fraction - loud / 3.0).abs() < 0.02, "{fraction}");
}
