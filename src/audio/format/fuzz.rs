//! Mutation fuzzing of the parsers. `GMMVAD_FUZZ_CASES` sets the length of the run.

use std::fs;
use std::io::{Cursor, Seek, Write};
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// The start and end of a file hold its headers.
const HEADER_LEN: usize = 128;
const TRAILER_LEN: usize = 1024;

fn load_seeds() -> Vec<Vec<u8>> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/audio");
    let files = crate::audio::find_audio(&directory).unwrap();
    files.iter().map(|path| fs::read(path).unwrap()).collect()
}

fn mutate_bytes(bytes: &mut Vec<u8>, (index, region, action, value): (Index, u8, u8, u8)) {
    let len = bytes.len();
    let at = match region {
        _ if len == 0 => return,
        0 | 1 => index.index(len.min(HEADER_LEN)),
        2 => len - 1 - index.index(len.min(TRAILER_LEN)),
        _ => index.index(len),
    };
    let word = at..len.min(at + 4);
    match action {
        0 => bytes.truncate(at),
        1 => bytes.insert(at, value),
        2 => drop(bytes.drain(word)),
        3 | 4 => bytes[word].fill(0xff),
        5 | 6 => bytes[word].fill(0),
        7..=10 => bytes[at] ^= 1 << (value % 8),
        _ => bytes[at] = value,
    }
}

/// Makes the checksums of Ogg pages right again, so that mutations get past them.
fn repair_ogg_checksums(mut bytes: &mut [u8]) {
    while bytes.starts_with(b"OggS")
        && let Some(table) = bytes.get(26).and_then(|&n| bytes.get(27..27 + usize::from(n)))
        && let len = 27 + table.iter().map(|&len| 1 + usize::from(len)).sum::<usize>()
        && let Some((page, rest)) = bytes.split_at_mut_checked(len)
    {
        let sum = ogg::compute_checksum(page);
        page[22..26].copy_from_slice(&sum);
        bytes = rest;
    }
}

fn read_all_blocks(mut stream: ByteStream) -> Result<(), DecodeError> {
    let container = detect_container(&mut stream, None, None)?;
    if let Opened::Native(mut reader) = open_reader(container, stream, None)? {
        let mut block = Block::default();
        while reader.read_block(&mut block)? {
            let Layout { rate, channels, format, .. } = reader.get_layout();
            Layout::new(rate, channels, format).unwrap();
            assert_eq!(block.samples.len() % channels, 0);
            assert!(block.samples.len() < 1 << 24);
            block = Block::default();
        }
    }
    Ok(())
}

#[test]
fn damaged_files_give_whole_frames_or_an_error() {
    let cases = std::env::var("GMMVAD_FUZZ_CASES").map_or(2000, |cases| cases.parse().unwrap());
    let rng_seed = RngSeed::Fixed(cases.into());
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    let (seeds, scratch) = (load_seeds(), tempfile::tempfile().unwrap());
    let edits = prop::collection::vec((any::<Index>(), 0..4u8, 0..16u8, any::<u8>()), 1..5);
    proptest!(config, |(seed in 0..seeds.len(), edits in edits, piped: bool)| {
        let mut bytes = seeds[seed].clone();
        edits.into_iter().for_each(|edit| mutate_bytes(&mut bytes, edit));
        repair_ogg_checksums(&mut bytes);
        let stream = if piped {
            ByteStream::from_pipe(Cursor::new(bytes))
        } else {
            let mut file = scratch.try_clone()?;
            file.rewind()?;
            file.write_all(&bytes)?;
            file.set_len(bytes.len() as u64)?;
            file.rewind()?;
            ByteStream::from_file(file)?
        };
        // Either outcome is fine; a panic, a hang or a partial frame is not.
        let _ = read_all_blocks(stream);
    });
}
