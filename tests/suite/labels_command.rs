//! `gmmvad labels`.

use std::fs;

use crate::common::get_shared_path;
use crate::eval_command::{assert_near, run_expecting_failure, run_expecting_success, run_json};
use crate::labels_reading::create_directory;

const LABELS: &str =
    "file,start,end,label\na,0.000,4.000,speech\na,3.000,10.000,music\nb,1.000,2.000,speech\n";

#[test]
fn conversion_round_trips_through_every_format() {
    let directory = create_directory(&[("in.csv", LABELS)]);
    for output in ["x.json", "x.rttm", "x.segments", "tracks --format audacity", "each/"] {
        run_expecting_success(directory.path(), &format!("labels convert in.csv -o {output}"));
        let output_path = output.split(' ').next().unwrap();
        assert_eq!(
            run_expecting_success(directory.path(), &format!("labels convert {output_path}")).0,
            LABELS,
            "{output}"
        );
    }
    let shifted = run_expecting_success(
        directory.path(),
        "labels convert in.csv --shift -3.5 --classes speech",
    )
    .0;
    assert_eq!(shifted, "file,start,end,label\na,0.000,0.500,speech\n");
    assert!(
        run_expecting_failure(directory.path(), "labels convert in.csv -o x.TextGrid")
            .contains("one recording a file")
    );
}

#[test]
fn conversion_writes_neither_over_its_input_nor_outside_its_directory() {
    let directory = create_directory(&[("in/a.txt", "0\t1\tx\n"), ("climb.csv", "../up,0,1,x\n")]);
    assert!(
        run_expecting_failure(directory.path(), "labels convert in --format audacity -o in")
            .contains("also an input")
    );
    assert_eq!(fs::read_to_string(directory.path().join("in/a.txt")).unwrap(), "0\t1\tx\n");
    run_expecting_success(directory.path(), "labels convert climb.csv --format audacity -o out/");
    assert!(
        run_expecting_success(directory.path(), "labels convert out").0.contains("\n../up,0.000")
    );
}

#[test]
fn stats_report_fractions_and_overlap() {
    let expected = "class,seconds,share,min,mean,max\n\
        music,5.000,31.25,0.00,31.25,62.50\n\
        speech,5.000,31.25,12.50,31.25,50.00\n\
        (overlap),1.000,6.25,0.00,6.25,12.50\n";
    let directory = create_directory(&[("in.csv", LABELS)]);
    assert_eq!(
        run_expecting_success(directory.path(), "labels stats in.csv --duration 8 --format csv").0,
        expected
    );
    let (table, messages) =
        run_expecting_success(directory.path(), "labels stats in.csv --format csv");
    assert!(
        table.contains("speech,5.000,41.67,40.00,45.00,50.00") && messages.contains("last label"),
        "{table}"
    );
}

#[test]
fn settle_resolves_only_short_disagreements() {
    let directory = create_directory(&[
        ("old.csv", "a,0,10,x\na,20,21,x\n"),
        ("new.csv", "a,1,13,x\na,30,32,x\n"),
    ]);
    let actual = run_expecting_success(
        directory.path(),
        "labels compare old.csv new.csv --settle 3 --favour first -o out.csv --format csv",
    )
    .0;
    let expected = "file,start,end,seconds,label,only_in,status\n\
        a,0.000,1.000,1.000,x,first,settled\n\
        a,10.000,13.000,3.000,x,second,open\n\
        a,20.000,21.000,1.000,x,first,settled\n\
        a,30.000,32.000,2.000,x,second,settled\n";
    assert_eq!(actual, expected);
    let settled = fs::read_to_string(directory.path().join("out.csv")).unwrap();
    assert_eq!(settled, "file,start,end,label\na,0.000,13.000,x\na,20.000,21.000,x\n");
}

#[test]
#[ignore = "needs ../shared"]
fn table_1_of_avaspeech_smad_is_reproduced() {
    let rows = run_json(
        &get_shared_path("labels/avaspeech-smad"),
        "labels stats m=music s=speech --duration 900",
    );
    for (row, mean) in [43.40, 52.48, 20.73].into_iter().enumerate() {
        assert_near(&rows[row]["mean"], mean, 0.05);
    }
}
