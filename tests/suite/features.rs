//! Feature files: the `features` command and Kaldi archives.

use crate::sounds::generate_noise;

#[cfg(feature = "cli")]
#[test]
fn npy_and_ark_outputs_have_equal_rows() {
    use crate::common::create_command;
    let directory = tempfile::tempdir().unwrap();
    let path = |name: &str| directory.path().join(name);
    crate::sounds::write_wav(&path("a.wav"), &generate_noise(16_000, 1));
    let options = ["--sample-rate", "8000", "--cepstra", "13", "--delta-order", "1"];
    for output in ["a.npy", "feats.ark"] {
        create_command()
            .arg("features")
            .arg(path("a.wav"))
            .arg("-o")
            .arg(path(output))
            .args(options)
            .assert()
            .success();
    }
    let (id, rows) = gmmvad::kaldi::read_ark(&path("feats.ark")).unwrap().remove(0);
    assert_eq!((id.as_str(), rows.len(), rows.get_dim()), ("a", 100, 26));
    let npy = std::fs::read(path("a.npy")).unwrap();
    assert!(String::from_utf8_lossy(&npy[..128]).contains("'shape': (100, 26)"));
    assert_eq!(&npy[128..], bytemuck::cast_slice::<f32, u8>(rows.as_slice()));
    let scp = std::fs::read_to_string(path("feats.scp")).unwrap();
    assert_eq!(scp, format!("a {}:2\n", path("feats.ark").display()));

    let mut invalid_command = create_command();
    invalid_command.arg("features").arg(path("a.wav")).args(["-o", "-", "--sample-rate", "4000"]);
    invalid_command.args(["--high-freq", "3700"]);
    let message =
        String::from_utf8(invalid_command.assert().failure().get_output().stderr.clone()).unwrap();
    assert!(message.contains("high-freq must be from 1 to 2000, not 3700"), "{message}");
}

#[test]
fn ark_longer_than_read_buffer_round_trips() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("long.ark");
    let entry = |(seed, rows): (u64, usize)| {
        (
            format!("u{seed}"),
            gmmvad::features::Frames::from_values(7, generate_noise(7 * rows, seed)).unwrap(),
        )
    };
    let entries: Vec<_> = (0..).zip([9000, 9000, 1, 70_000, 3, 20_000]).map(entry).collect();
    let mut ark = gmmvad::kaldi::ArkWriter::create(&path).unwrap();
    entries.iter().for_each(|(id, frames)| ark.write_matrix(id, frames).unwrap());
    ark.finish().unwrap();
    assert!(gmmvad::kaldi::read_ark(&path).unwrap() == entries);

    let bytes = std::fs::read(&path).unwrap();
    std::fs::write(&path, &bytes[..bytes.len() - 1]).unwrap();
    let expected_suffix = format!("byte {}: the file ends too early", bytes.len() - 20_000 * 7 * 4);
    assert!(gmmvad::kaldi::read_ark(&path).unwrap_err().to_string().ends_with(&expected_suffix));
}
