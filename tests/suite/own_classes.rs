//! Training, cross-validation, tags and clusters on synthetic sounds whose labels are known.

use serde_json::Value;

use crate::detect_support::{TestDirectory, parse_rows};
use crate::sounds::{generate_noise, write_wav};

const SAMPLE_RATE: usize = 16_000;
type Events<'a> = &'a [(f64, f64, &'a str)];
const EXCLUSIVE_EVENTS: Events =
    &[(0.5, 2.0, "buzz"), (2.6, 4.0, "whistle"), (4.5, 5.3, "buzz"), (6.0, 7.4, "whistle")];
const OVERLAPPING_EVENTS: Events = &[(0.5, 3.5, "buzz"), (2.0, 5.0, "whistle"), (6.0, 7.0, "buzz")];

/// Eight seconds of noise, with a low buzz or a high whistle during each of `events`.
fn generate_sound(events: Events, seed: u64) -> Vec<f32> {
    let mut samples: Vec<f32> =
        generate_noise(8 * SAMPLE_RATE, seed).iter().map(|noise| 0.05 * noise).collect();
    for &(start, end, label) in events {
        for (index, sample) in samples.iter_mut().enumerate() {
            let time = index as f64 / SAMPLE_RATE as f64;
            let wave = match label {
                "buzz" => (time * (140.0 + seed as f64)).fract() - 0.5,
                _ => 0.5 * (std::f64::consts::TAU * time * (3000.0 + 5.0 * seed as f64)).sin(),
            };
            *sample += if (start..end).contains(&time) { 0.3 * wave as f32 } else { 0.0 };
        }
    }
    samples
}

/// Writes `directory/takeN.wav` with Audacity's labels beside it, a little later for each `N`.
fn write_recordings(
    workspace: &TestDirectory,
    directory: &str,
    events: Events,
    takes: std::ops::Range<u64>,
) {
    for take in takes {
        let delay = 0.07 * take as f64;
        let events: Vec<_> =
            events.iter().map(|&(start, end, label)| (start + delay, end + delay, label)).collect();
        write_wav(
            &workspace.get_path(&format!("{directory}/take{take}.wav")),
            &generate_sound(&events, take),
        );
        let lines =
            events.iter().map(|(start, end, label)| format!("{start:.3}\t{end:.3}\t{label}\n"));
        workspace.write_file(&format!("{directory}/take{take}.txt"), lines.collect::<String>());
    }
}

/// Returns the standard output and error of a command line that must succeed.
#[track_caller]
fn run_command(workspace: &TestDirectory, line: &str) -> (String, String) {
    let (status, output, stderr) = workspace.run_shell(line);
    assert_eq!(status, Some(0), "{line}: {stderr}");
    (output, stderr)
}

fn run_json_command(workspace: &TestDirectory, line: &str) -> Value {
    serde_json::from_str(&run_command(workspace, line).0).unwrap()
}

fn compute_test_f1(workspace: &TestDirectory, model: &str) -> f64 {
    run_command(workspace, &format!("gmmvad detect test --model {model} -o hypothesis.csv"));
    run_json_command(workspace, "gmmvad eval --reference test --hypothesis hypothesis.csv --json")["overall"]["f1"]
        .as_f64()
        .unwrap()
}

fn create_dataset(events: Events) -> TestDirectory {
    let workspace = TestDirectory::with_recordings(&[]);
    write_recordings(&workspace, "train", events, 0..4);
    write_recordings(&workspace, "test", events, 4..6);
    workspace
}

#[test]
fn model_from_audacity_labels_works_in_every_command() {
    let workspace = create_dataset(EXCLUSIVE_EVENTS);
    workspace.write_file("train/notes.txt", "Recorded in the garden.\n");
    write_wav(&workspace.get_path("train/to-do.wav"), &generate_sound(EXCLUSIVE_EVENTS, 9));
    let (_, stderr) = run_command(&workspace, "gmmvad train train -o model --threads 1");
    assert!(stderr.contains("no label file and are left out (to-do)"), "{stderr}");
    assert!(compute_test_f1(&workspace, "model") > 0.95);
    assert!(
        parse_rows(&workspace.read_text("hypothesis.csv"))
            .iter()
            .all(|row| ["buzz", "whistle"].contains(&row[3]))
    );

    run_command(
        &workspace,
        "gmmvad tune test --model model -o tuned && gmmvad plot test/take4.wav -m tuned -r test -o a.png",
    );
    assert!(compute_test_f1(&workspace, "tuned") > 0.95);
    let (map, _) =
        run_command(&workspace, "gmmvad extract test/take4.wav -m model --keep whistle -o out.wav");
    let output_duration: f64 = parse_rows(&map).last().unwrap()[5].parse().unwrap();
    assert!((output_duration - 2.8).abs() < 0.15, "{map}");

    // The model is independent of the label format, the label directory and the thread count.
    run_command(
        &workspace,
        "rm train/notes.txt train/to-do.wav && gmmvad labels convert train --format textgrid -o grids/",
    );
    run_command(
        &workspace,
        "gmmvad train train --reference grids -o again --threads 3 && cmp model again",
    );
}

#[test]
fn overlapping_labels_give_overlapping_tracks() {
    let workspace = create_dataset(OVERLAPPING_EVENTS);
    run_command(&workspace, "gmmvad train train -o model");
    assert!(compute_test_f1(&workspace, "model") > 0.95);
    let tags = workspace.assert_success("gmmvad tag test/take4.wav --model model");
    let list_tags_at = |start: &str| {
        let mut labels: Vec<&str> =
            parse_rows(&tags).iter().filter(|row| row[1] == start).map(|row| row[3]).collect();
        labels.sort_unstable();
        labels
    };
    assert_eq!(
        [list_tags_at("1.000"), list_tags_at("3.000"), list_tags_at("4.000")],
        [&["buzz"][..], &["buzz", "whistle"], &["whistle"]]
    );

    run_command(&workspace, "gmmvad train train --overlap false -o exclusive");
    assert!(compute_test_f1(&workspace, "exclusive") < 0.92);
}

#[test]
fn training_uses_only_the_annotated_regions_of_a_single_recording() {
    let workspace = create_dataset(EXCLUSIVE_EVENTS);
    run_command(
        &workspace,
        "rm train/take[123].* && head -n 2 train/take0.txt > half && mv half train/take0.txt",
    );
    workspace.write_file("train/done.uem", "take0 1 0 4.4\n");
    let (_, stderr) = run_command(&workspace, "gmmvad train train -o model --preset birdsong");
    assert!(!stderr.contains("not calibrated"), "{stderr}");
    let notes = &run_json_command(&workspace, "gmmvad info model --json")["notes"];
    assert!(notes["data (unlabelled time)"].as_str().unwrap().starts_with("1.5 s"), "{notes}");
    run_command(&workspace, "gmmvad train train -o cascade --preset live --steps 2");
    let prior = run_json_command(&workspace, "gmmvad info cascade --json")["decision"]["tracks"][0]
        ["prior"]
        .as_f64();
    assert!((prior.unwrap() - 1.5 / 4.4).abs() < 0.01);
}

#[test]
fn label_errors_name_the_file_or_class() {
    let workspace = create_dataset(EXCLUSIVE_EVENTS);
    let write_labels = |line: &str| {
        workspace.write_file("train/take0.txt", format!("0.5\t2\tbuzz\n2.6\t4\twhistle\n{line}\n"));
        "gmmvad train train -o model"
    };
    workspace.assert_failure(write_labels("7.5\t7.7\tclick"), "click: too little audio: 0.20 s");
    workspace.assert_failure(
        write_labels("4500\t5300\tbuzz"),
        "take0.wav: the label \"buzz\" from 4500 to 5300 s passes the end",
    );
    assert!(!workspace.get_path("model").exists());
    let (_, stderr) = run_command(&workspace, write_labels("6\t9\twhistle"));
    assert!(stderr.contains("take0.wav: the label \"whistle\" from 6 to 9 s"), "{stderr}");
    workspace.assert_failure("gmmvad train train -o train/take1.txt", "also an input");
    workspace.assert_failure("gmmvad train train --reference test -o model", "names no audio file");
}

#[test]
fn class_directories_are_cross_validated_tagged_and_mixed() {
    let workspace = TestDirectory::with_recordings(&[]);
    let mut table = "file,fold\n".to_owned();
    for (take, class) in (0..8).zip(["buzz", "whistle"].repeat(4)) {
        let clip = &generate_sound(&[(0.0, 8.0, class)], take)[..2 * SAMPLE_RATE];
        write_wav(&workspace.get_path(&format!("clips/{class}/{}.wav", take / 2)), clip);
        table += &format!("{class}-{},{}\n", take / 2, ["x", "y"][take as usize / 4]);
    }
    workspace.write_file("folds.csv", &table);
    let (folds, _) = run_command(
        &workspace,
        "gmmvad cross-validate clips --groups folds.csv --format csv --tags held.csv",
    );
    assert_eq!(
        parse_rows(&folds).iter().map(|row| row[..3].join(" ")).collect::<Vec<_>>(),
        ["x 4 100.00", "y 4 100.00", "all 8 100.00"]
    );
    assert_eq!(
        run_json_command(&workspace, "gmmvad eval --reference clips --hypothesis held.csv --json")
            ["map_at_3"],
        1.0
    );

    run_command(&workspace, "gmmvad train clips -o model");
    let top = workspace.assert_success("gmmvad tag clips/whistle/1.wav --model model --top 2");
    let [first, second] = [0, 1].map(|rank| parse_rows(&top)[rank][2].parse::<f64>().unwrap());
    assert!(
        parse_rows(&top)[0][1] == "whistle" && first > 0.9 && (first + second - 1.0).abs() < 1e-3,
        "{top}"
    );

    run_command(
        &workspace,
        "gmmvad mix clips --events --hours 0.03 -o train && gmmvad mix clips --events --hours 0.02 --seed 1 -o test",
    );
    run_command(&workspace, "gmmvad train train --overlap -o model");
    assert!(compute_test_f1(&workspace, "model") > 0.85);

    // A fold that holds all of a class is never trained on.
    workspace.write_file(
        "folds.csv",
        table.replace("buzz-2,y", "buzz-2,x").replace("buzz-3,y", "buzz-3,x"),
    );
    workspace.assert_failure(
        "gmmvad cross-validate clips --groups folds.csv",
        "without fold x: buzz: too little audio",
    );
}

#[test]
fn group_stays_in_one_fold() {
    let workspace = create_dataset(EXCLUSIVE_EVENTS);
    workspace.write_file("days.csv", "file,group\ntake0,mon\ntake1,mon\ntake2,mon\ntake3,tue\n");
    let (folds, _) = run_command(
        &workspace,
        "gmmvad cross-validate train --groups days.csv --format csv --segments held.csv",
    );
    let folds = parse_rows(&folds);
    assert_eq!(folds.iter().map(|row| row[1]).collect::<Vec<_>>(), ["3", "1", "4"]);
    let (scored, _) = run_command(
        &workspace,
        "gmmvad eval --reference train --hypothesis held.csv --accuracy --duration 8 --format csv",
    );
    assert_eq!(parse_rows(&scored)[0][2], folds[2][2]);
    workspace.write_file("days.csv", "file,group\ntake0,mon\n");
    workspace.assert_failure(
        "gmmvad cross-validate train --groups days.csv",
        "days.csv: it has no row for take1",
    );
}

#[test]
fn clustering_recovers_classes_and_boundaries() {
    let workspace = create_dataset(EXCLUSIVE_EVENTS);
    run_command(&workspace, "gmmvad cluster train -k 2 -o hypothesis.csv");
    let scoring = "gmmvad eval --reference train --hypothesis hypothesis.csv --json";
    assert_eq!(run_json_command(&workspace, &format!("{scoring} --clusters"))["purity"], 1.0);
    assert_eq!(
        run_json_command(&workspace, &format!("{scoring} --map '*=sound' --collar 0.02"))["overall"]
            ["event_f1"],
        1.0
    );
    assert_eq!(
        parse_rows(&workspace.assert_success("gmmvad cluster train -k 1 --join 1")).len(),
        4
    );

    write_wav(&workspace.get_path("steady.wav"), &[0.25, -0.25].repeat(SAMPLE_RATE));
    workspace.assert_failure("gmmvad cluster steady.wav", "give --window");
    workspace.assert_success("gmmvad cluster steady.wav --window 0.1 -k 9");
}

#[test]
fn ambiguous_labels_and_conflicting_options_are_rejected() {
    let workspace = TestDirectory::with_recordings(&["sounds/a/1.wav", "sounds/b/2.wav"]);
    workspace.write_file("sounds/hypothesis.csv", "file,start,end,label\n1,0,1,b\n2,0,1,a\n");
    workspace.assert_failure(
        "gmmvad train sounds -o model",
        "hypothesis.csv: time labels beside class directories",
    );

    write_recordings(&workspace, "takes", EXCLUSIVE_EVENTS, 0..3);
    workspace.assert_failure(
        "rm takes/take2.txt; gmmvad train takes -o takes/take2.wav",
        "also an input",
    );
    workspace.assert_failure(
        "gmmvad train takes --work work -o model",
        "--work needs class directories",
    );
    workspace.write_file("groups.csv", "file,speaker\ntake0,Ann\ntake1,ann\n");
    workspace.assert_failure(
        "gmmvad cross-validate takes --groups groups.csv",
        "needs two recordings or groups",
    );
}

#[test]
fn recordings_that_share_any_speaker_stay_in_one_fold() {
    let workspace = TestDirectory::with_recordings(&["a.wav", "b.wav"]);
    workspace.write_file("wav.scp", "a a.wav\nb b.wav\n");
    workspace.write_file("segments", "a1 a 0 1\na2 a 1 2\nb1 b 0 1\nb2 b 1 2\n");
    workspace.write_file("utt2class", "a1 host\na2 talk\nb1 host\nb2 talk\n");
    workspace.write_file("utt2spk", "a1 ann\na2 guest\nb1 bo\nb2 guest\n");
    workspace.assert_failure("gmmvad cross-validate .", "needs two recordings or groups");
}

#[test]
fn cross_validation_uses_the_fold_column_of_the_reference() {
    let directory = TestDirectory::with_recordings(&[]);
    let mut reference = String::from("file,start,end,label,Fold\n");
    for take in 0..4 {
        write_wav(
            &directory.get_path(&format!("set/take{take}.wav")),
            &generate_sound(EXCLUSIVE_EVENTS, take),
        );
        for (start, end, label) in EXCLUSIVE_EVENTS {
            reference += &format!("take{take},{start},{end},{label},{}\n", 7 + take / 2);
        }
    }
    directory.write_file("set/reference.csv", &reference);
    let cross_validate = |options: &str| {
        run_command(&directory, &format!("gmmvad cross-validate set -k 1 --format csv {options}"))
    };
    let list_folds = |table: &str| -> Vec<String> {
        parse_rows(table).iter().map(|row| row[..2].join(":")).collect()
    };
    let table = cross_validate("").0;
    assert_eq!(list_folds(&table), ["7:2", "8:2", "all:4"]);
    assert_eq!(table, cross_validate("--groups set/reference.csv").0);

    let (table, stderr) = cross_validate("--folds 2");
    assert_eq!(list_folds(&table), ["1:2", "2:2", "all:4"]);
    assert!(stderr.contains("the column `fold` does not define the folds"), "{stderr}");

    write_wav(&directory.get_path("set/empty.wav"), &generate_sound(&[], 5));
    let (table, stderr) = cross_validate("");
    assert_eq!(list_folds(&table), ["7:3", "8:2", "all:5"]);
    assert!(stderr.contains("1 recordings have no fold"), "{stderr}");

    directory.write_file("set/reference.csv", reference + "take0,7.5,7.9,buzz,8\n");
    directory.assert_failure("gmmvad cross-validate set", "line 18: an earlier row puts");
}

#[test]
fn clusters_are_found_in_a_recording_whose_frames_are_spooled_to_disk() {
    // 320 s is 10 MB of cepstra. The digital silence shifts the rows against the frames.
    let (directory, mut period) = (
        TestDirectory::with_recordings(&[]),
        generate_sound(&[(1.0, 2.0, "buzz"), (4.0, 5.0, "whistle")], 1),
    );
    period[7 * SAMPLE_RATE..7 * SAMPLE_RATE + SAMPLE_RATE / 2].fill(0.0);
    write_wav(&directory.get_path("long.wav"), &period.repeat(40));
    let output = run_command(&directory, "cat long.wav | gmmvad cluster - -k 2 --level 0.6").0;
    let units = parse_rows(&output);
    assert_eq!(units.len(), 80, "{output}");
    assert_ne!(units[0][3], units[1][3]);
    for (index, unit) in units.iter().enumerate() {
        let expected_start = (index / 2 * 8 + [1, 4][index % 2]) as f64;
        assert!((unit[1].parse::<f64>().unwrap() - expected_start).abs() < 0.02, "{unit:?}");
        assert_eq!(unit[3], units[index % 2][3]);
    }
    directory.assert_failure("TMPDIR=missing gmmvad cluster long.wav", "missing");
}
