//! Decompression into a buffer of the expected size, so that no input can make it grow.

use std::cell::RefCell;
use std::io::{self, Read};

use firesteel_plan::{FailureKind, Result};
use once_cell::unsync::OnceCell;
use parquet::basic::CompressionCodec;

use super::snappy;
use crate::parquet::read::context::corrupt;

#[derive(Default)]
pub struct Codecs {
    zstd: OnceCell<RefCell<zstd::bulk::Decompressor<'static>>>,
}

impl Codecs {
    pub fn decompress(&mut self, codec: CompressionCodec, input: &[u8], output: &mut [u8]) -> Result<()> {
        // A page without values may hold no compressed stream at all.
        if output.is_empty() {
            return Ok(());
        }
        let written = match codec {
            CompressionCodec::UNCOMPRESSED => fill(input, output),
            CompressionCodec::SNAPPY => snappy::decompress(input, output),
            CompressionCodec::GZIP => fill(flate2::bufread::MultiGzDecoder::new(input), output),
            CompressionCodec::BROTLI => fill(brotli::Decompressor::new(input, 32 << 10), output),
            CompressionCodec::ZSTD => self.zstd(input, output),
            CompressionCodec::LZ4_RAW => lz4_block(input, output),
            // Writers have used this id for three different framings.
            CompressionCodec::LZ4 => hadoop_lz4(input, output)
                .or_else(|| fill(lz4_flex::frame::FrameDecoder::new(input), output).ok())
                .map_or_else(|| lz4_block(input, output), Ok),
            CompressionCodec::LZO => {
                return Err(FailureKind::Unsupported.because(
                    "it is compressed with LZO, which Firesteel does not read. \
                     Set spark.firesteel.enabled=false for this query",
                ));
            }
        };
        match written {
            Ok(written) if written == output.len() => Ok(()),
            Ok(written) => {
                Err(corrupt(format_args!("a {codec} page holds {written} bytes, not {}", output.len())))
            }
            Err(cause) => Err(corrupt(format_args!("a {codec} page does not decompress ({cause})"))),
        }
    }

    fn zstd(&self, input: &[u8], output: &mut [u8]) -> io::Result<usize> {
        let decompressor = self.zstd.get_or_try_init(|| zstd::bulk::Decompressor::new().map(RefCell::new))?;
        decompressor.borrow_mut().decompress_to_buffer(input, output)
    }
}

/// Reads on to the stream's end, where its checksum is verified.
fn fill(mut stream: impl Read, output: &mut [u8]) -> io::Result<usize> {
    stream.read_exact(output)?;
    Ok(output.len() + stream.read(&mut [0])?)
}

fn lz4_block(input: &[u8], output: &mut [u8]) -> io::Result<usize> {
    lz4_flex::block::decompress_into(input, output).map_err(io::Error::other)
}

/// Hadoop writes each block as its size, then one or more pieces that each follow their own size.
fn hadoop_lz4(mut input: &[u8], output: &mut [u8]) -> Option<usize> {
    fn size(input: &mut &[u8]) -> Option<usize> {
        Some(u32::from_be_bytes(input.split_off(..4)?.try_into().ok()?) as usize)
    }
    let mut written = 0;
    while written < output.len() {
        let block_end = written + size(&mut input)?;
        while written < block_end {
            let length = size(&mut input)?;
            written += lz4_block(input.split_off(..length)?, output.get_mut(written..block_end)?).ok()?;
        }
    }
    Some(written)
}
