//! Enough of Thrift's compact protocol to read a file's metadata, as leniently as parquet-java does.
//!
//! The parquet crate's reader refuses more, and allocates before a caller can check sizes. Callers
//! here match on a field's id and wire type together, and skip a field of an unexpected type. In a
//! list they read the type that they expect, whatever the list's header says.

use crate::parquet::read::encoding::{read_varint, unzigzag};

const MAX_DEPTH: usize = 32;

/// The compact protocol's types.
pub mod wire {
    pub const TRUE: u8 = 1;
    pub const FALSE: u8 = 2;
    pub const BYTE: u8 = 3;
    pub const I16: u8 = 4;
    pub const I32: u8 = 5;
    pub const I64: u8 = 6;
    pub const DOUBLE: u8 = 7;
    pub const BINARY: u8 = 8;
    pub const LIST: u8 = 9;
    pub const SET: u8 = 10;
    pub const MAP: u8 = 11;
    pub const STRUCT: u8 = 12;
    pub const UUID: u8 = 13;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The input ended. More bytes may help.
    Incomplete,
    Malformed,
}

#[derive(Clone)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
    depth: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0, depth: 0 }
    }

    pub fn position(&self) -> usize {
        self.position
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], Fault> {
        let taken = self.bytes[self.position..].get(..length).ok_or(Fault::Incomplete)?;
        self.position += length;
        Ok(taken)
    }

    fn varint(&mut self) -> Result<u64, Fault> {
        let fault = if self.bytes.len() - self.position < 10 { Fault::Incomplete } else { Fault::Malformed };
        read_varint(self.bytes, &mut self.position).ok_or(fault)
    }

    fn length(&mut self) -> Result<usize, Fault> {
        i32::try_from(self.varint()?).map(|length| length as usize).map_err(|_| Fault::Malformed)
    }

    pub fn byte(&mut self) -> Result<u8, Fault> {
        Ok(self.take(1)?[0])
    }

    /// Java drops the bits beyond 32, which a writer sets if it takes a checksum as unsigned.
    pub fn i32(&mut self) -> Result<i32, Fault> {
        Ok(unzigzag(self.varint()? & u64::from(u32::MAX)) as i32)
    }

    pub fn i64(&mut self) -> Result<i64, Fault> {
        self.varint().map(unzigzag)
    }

    /// An i32 that may not be negative.
    pub fn size(&mut self) -> Result<usize, Fault> {
        usize::try_from(self.i32()?).map_err(|_| Fault::Malformed)
    }

    pub fn binary(&mut self) -> Result<&'a [u8], Fault> {
        let length = self.length()?;
        self.take(length)
    }

    /// A list's length and the wire type of its elements.
    pub fn list(&mut self) -> Result<(usize, u8), Fault> {
        let header = self.take(1)?[0];
        let length = if header >> 4 == 15 { self.length()? } else { usize::from(header >> 4) };
        Ok((length, header & 15))
    }

    pub fn list_of<T>(
        &mut self,
        mut element: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        (0..self.list()?.0).map(|_| element(self)).collect()
    }

    pub fn skip_list_of(&mut self, wire_type: u8) -> Result<(), Fault> {
        (0..self.list()?.0).try_for_each(|_| self.skip_element(wire_type))
    }

    /// Reads a union of structs, and tells only which of them it holds.
    pub fn union_tag(&mut self) -> Result<Option<i32>, Fault> {
        let mut tag = None;
        self.fields(|reader, id, wire_type| {
            tag = (wire_type == wire::STRUCT).then_some(id);
            reader.skip(wire_type)
        })?;
        Ok(tag)
    }

    /// Reads a struct. `field` gets each id and wire type, and must consume or skip the value.
    pub fn fields(
        &mut self,
        mut field: impl FnMut(&mut Self, i32, u8) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut id = 0i32;
        loop {
            let header = self.take(1)?[0];
            if header & 15 == 0 {
                return Ok(());
            }
            id = if header >> 4 == 0 { self.i32()? } else { id.wrapping_add(i32::from(header >> 4)) };
            if i16::try_from(id).is_err() {
                return Err(Fault::Malformed);
            }
            field(self, id, header & 15)?;
        }
    }

    /// Skips a field's value.
    pub fn skip(&mut self, wire_type: u8) -> Result<(), Fault> {
        match wire_type {
            wire::TRUE | wire::FALSE => Ok(()),
            wire::BYTE => self.take(1).map(drop),
            wire::I16 | wire::I32 | wire::I64 => self.varint().map(drop),
            wire::DOUBLE => self.take(8).map(drop),
            wire::BINARY => self.binary().map(drop),
            wire::LIST | wire::SET | wire::MAP | wire::STRUCT if self.depth < MAX_DEPTH => {
                self.depth += 1;
                self.skip_container(wire_type)?;
                self.depth -= 1;
                Ok(())
            }
            wire::UUID => self.take(16).map(drop),
            _ => Err(Fault::Malformed),
        }
    }

    fn skip_container(&mut self, wire_type: u8) -> Result<(), Fault> {
        match wire_type {
            wire::STRUCT => self.fields(|reader, _, wire_type| reader.skip(wire_type)),
            wire::MAP => {
                let length = self.length()?;
                let types = if length == 0 { 0 } else { self.take(1)?[0] };
                (0..length).try_for_each(|_| {
                    self.skip_element(types >> 4).and_then(|()| self.skip_element(types & 15))
                })
            }
            _ => {
                let (length, element) = self.list()?;
                (0..length).try_for_each(|_| self.skip_element(element))
            }
        }
    }

    /// A boolean takes a byte in a container, and none as a field.
    fn skip_element(&mut self, wire_type: u8) -> Result<(), Fault> {
        if matches!(wire_type, wire::TRUE | wire::FALSE) {
            self.take(1).map(drop)
        } else {
            self.skip(wire_type)
        }
    }
}
