//! Ogg pages.

use std::io;

use symphonia::core::checksum::Crc32;
use symphonia::core::io::Monitor;

use crate::audio::stream::ByteStream;

const HEADER_LEN: usize = 27;

/// A page with a valid checksum.
#[derive(Default)]
pub(super) struct Page(Vec<u8>);

impl Page {
    /// Reads the next valid page, skipping any damage. Returns false at the end.
    pub fn read_next(&mut self, stream: &mut ByteStream) -> io::Result<bool> {
        loop {
            let bytes = stream.peek(HEADER_LEN)?;
            if bytes.len() < HEADER_LEN {
                return Ok(false);
            }
            if bytes.starts_with(b"OggS\0") {
                let table_end = HEADER_LEN + usize::from(bytes[HEADER_LEN - 1]);
                let table = stream.peek(table_end)?.get(HEADER_LEN..table_end).unwrap_or_default();
                let len = table_end + table.iter().map(|&len| usize::from(len)).sum::<usize>();
                if let Some(page) = stream.peek(len)?.get(..len)
                    && compute_checksum(page) == page[22..26]
                {
                    page.clone_into(&mut self.0);
                    stream.consume(len);
                    return Ok(true);
                }
            }
            stream.consume(1);
        }
    }

    pub fn continues_packet(&self) -> bool {
        self.0[5] & 1 != 0
    }

    pub fn is_first(&self) -> bool {
        self.0[5] & 2 != 0
    }

    pub fn is_last(&self) -> bool {
        self.0[5] & 4 != 0
    }

    /// The stream's time in frames after the last packet that ends here, if one does.
    pub fn get_granule_position(&self) -> Option<i64> {
        Some(i64::from_le_bytes(self.get_field(6))).filter(|&granule| granule >= 0)
    }

    pub fn get_serial_number(&self) -> u32 {
        u32::from_le_bytes(self.get_field(14))
    }

    pub fn get_sequence_number(&self) -> u32 {
        u32::from_le_bytes(self.get_field(18))
    }

    /// Each packet or part of one, and whether the packet ends with it.
    pub fn get_packet_fragments(&self) -> impl Iterator<Item = (&[u8], bool)> {
        let (table, mut body) = self.0[HEADER_LEN..].split_at(self.0[HEADER_LEN - 1].into());
        table.split_inclusive(|&len| len < 255).map(move |lens| {
            let fragment;
            (fragment, body) = body.split_at(lens.iter().map(|&len| usize::from(len)).sum());
            (fragment, lens.last() != Some(&255))
        })
    }

    fn get_field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.0[offset + index])
    }
}

/// The checksum of a whole page, excluding its checksum field.
pub(super) fn compute_checksum(page: &[u8]) -> [u8; 4] {
    let mut crc = Crc32::new(0);
    for part in [&page[..22], &[0; 4], &page[26..]] {
        crc.process_buf_bytes(part);
    }
    crc.crc().to_le_bytes()
}
