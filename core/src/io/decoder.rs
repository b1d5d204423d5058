//! The compression formats behind one streaming interface.

use zstd::stream::raw::{DParameter, InBuffer, Operation, OutBuffer};

/// What an xz decoder needs besides its dictionary.
const XZ_STATE_BYTES: u64 = 1 << 20;
const ZSTD_WINDOW_BITS: std::ops::RangeInclusive<u32> = 10..=31;
/// The `zstd` crate gives no code for this error.
const ZSTD_WINDOW_ERROR: &str = "Frame requires too much memory for decoding";
const GZIP_WINDOW_BITS: u8 = 15;

/// A compression format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Codec {
    /// RFC 1950.
    Zlib,
    /// RFC 1952.
    Gzip,
    /// bzip2.
    Bzip2,
    /// Zstandard.
    Zstd,
    /// xz.
    Xz,
}

impl Codec {
    /// The codec of a whole file that starts with `prefix`.
    pub fn detect(prefix: &[u8]) -> Option<Self> {
        match prefix {
            [0x1f, 0x8b, 0x08, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Some(Self::Bzip2),
            // The second form is a skippable frame, with which parallel compressors start.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            _ => None,
        }
    }

    /// The format's usual name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Zlib => "zlib",
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Zstd => "zstd",
            Self::Xz => "xz",
        }
    }
}

/// The decoder of one stream.
pub(super) enum Decoder {
    Deflate(flate2::Decompress),
    Bzip2(bzip2::Decompress),
    Zstd(zstd::stream::raw::Decoder<'static>),
    Xz(liblzma::stream::Stream),
}

pub(super) struct Step {
    pub(super) read: usize,
    pub(super) stream_ended: Result<bool, Refusal>,
}

pub(super) enum Refusal {
    /// With the library's own message.
    Corrupt(String),
    WindowTooLarge,
}

fn corrupt(error: impl ToString) -> Refusal {
    Refusal::Corrupt(error.to_string())
}

impl Decoder {
    pub(super) fn new(codec: Codec, most_window_bytes: u64) -> std::io::Result<Self> {
        Ok(match codec {
            Codec::Zlib => Self::Deflate(flate2::Decompress::new(true)),
            Codec::Gzip => Self::Deflate(flate2::Decompress::new_gzip(GZIP_WINDOW_BITS)),
            Codec::Bzip2 => Self::Bzip2(bzip2::Decompress::new(false)),
            Codec::Zstd => {
                let (least, most) = ZSTD_WINDOW_BITS.into_inner();
                let bits = most_window_bytes.max(1).ilog2().clamp(least, most);
                let mut decoder = zstd::stream::raw::Decoder::new()?;
                decoder.set_parameter(DParameter::WindowLogMax(bits))?;
                Self::Zstd(decoder)
            }
            Codec::Xz => {
                let memory = most_window_bytes.saturating_add(XZ_STATE_BYTES);
                Self::Xz(liblzma::stream::Stream::new_stream_decoder(memory, 0)?)
            }
        })
    }

    /// Decodes from `input` into the spare capacity of `output`.
    pub(super) fn step(&mut self, input: &[u8], output: &mut Vec<u8>) -> Step {
        let (read, stream_ended) = match self {
            Self::Deflate(decoder) => {
                let before = decoder.total_in();
                let status = decoder.decompress_vec(input, output, flate2::FlushDecompress::None);
                let status = status.map_err(|error| corrupt(error.message().unwrap_or("invalid data")));
                (decoder.total_in() - before, status.map(|status| status == flate2::Status::StreamEnd))
            }
            Self::Bzip2(decoder) => {
                let before = decoder.total_in();
                let status = decoder.decompress_vec(input, output).map_err(corrupt);
                (decoder.total_in() - before, status.map(|status| status == bzip2::Status::StreamEnd))
            }
            Self::Zstd(decoder) => {
                let (mut input, end) = (InBuffer::around(input), output.len());
                let wanted = decoder.run(&mut input, &mut OutBuffer::around_pos(output, end));
                let wanted = wanted.map_err(|error| match error.to_string() {
                    message if message == ZSTD_WINDOW_ERROR => Refusal::WindowTooLarge,
                    message => Refusal::Corrupt(message),
                });
                (input.pos() as u64, wanted.map(|wanted| wanted == 0))
            }
            Self::Xz(decoder) => {
                let before = decoder.total_in();
                let status = decoder.process_vec(input, output, liblzma::stream::Action::Run);
                let status = status.map_err(|error| match error {
                    liblzma::stream::Error::MemLimit => Refusal::WindowTooLarge,
                    other => corrupt(other),
                });
                (
                    decoder.total_in() - before,
                    status.map(|status| status == liblzma::stream::Status::StreamEnd),
                )
            }
        };
        Step { read: read as usize, stream_ended }
    }
}
