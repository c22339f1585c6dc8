//! Reads a block's bytes without trusting them.

use firesteel_plan::{Error, FailureKind, Result};

#[cold]
pub fn damaged(cause: impl std::fmt::Display) -> Error {
    FailureKind::BadBlock
        .because(format!("a block of shuffled, broadcast or spilled rows is damaged: {cause}"))
}

pub fn write_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub struct Reader<'a> {
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    /// Verifies the checksum.
    pub fn open(block: &'a [u8]) -> Result<Self> {
        match block.split_last_chunk() {
            Some((rest, &checksum)) if crc32fast::hash(rest) == u32::from_le_bytes(checksum) => {
                Ok(Self { rest })
            }
            _ => Err(damaged("its checksum is wrong")),
        }
    }

    pub fn close(self) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(damaged("bytes follow its last column")) }
    }

    pub fn bytes(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(|| damaged("it ends early"))
    }

    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.bytes(1)?[0])
    }

    pub fn varint(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(damaged("a number is too long"))
    }

    pub fn count(&mut self) -> Result<usize> {
        i32::try_from(self.varint()?).map(|count| count as usize).map_err(|_| damaged("a count is too large"))
    }
}
