//! A segment's file while it is written. Its blocks can go to the disk from any thread, in any order.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, mpsc};

use tracemill_core::Result;
use xxhash_rust::xxh3::Xxh3Default;

use crate::dataset::format::disk;

const BLOCK_BYTES: usize = 1 << 20;

/// Bytes that are yet to be written to their place in a file.
pub(crate) struct Block {
    file: Arc<File>,
    offset: u64,
    bytes: Vec<u8>,
}

impl Block {
    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn write(&self) -> io::Result<()> {
        disk::write_at(&self.file, &self.bytes, self.offset)
    }
}

pub(crate) struct StagedFile {
    block: Block,
    hasher: Box<Xxh3Default>,
    /// Takes the full blocks, for as long as it is listened to. Otherwise they are written at once.
    courier: Option<mpsc::Sender<Block>>,
}

impl StagedFile {
    pub(crate) fn create(path: &Path, courier: Option<mpsc::Sender<Block>>) -> Result<Self> {
        let block = Block { file: Arc::new(disk::create(path)?), offset: 0, bytes: Vec::new() };
        Ok(Self { block, hasher: Box::default(), courier })
    }

    /// Syncs the file, and returns its size and checksum. The courier's blocks must have been written.
    pub(crate) fn finish(mut self) -> io::Result<(u64, String)> {
        self.hasher.update(&self.block.bytes);
        self.block.write()?;
        disk::make_durable(&self.block.file)?;
        Ok((self.block.offset + self.block.len() as u64, disk::hexadecimal(&self.hasher)))
    }

    fn end_block(&mut self) -> io::Result<()> {
        self.hasher.update(&self.block.bytes);
        let (file, offset) = (self.block.file.clone(), self.block.offset + self.block.len() as u64);
        let Some(courier) = &self.courier else {
            self.block.write()?;
            self.block.offset = offset;
            self.block.bytes.clear();
            return Ok(());
        };
        let full = std::mem::replace(
            &mut self.block,
            Block { file, offset, bytes: Vec::with_capacity(BLOCK_BYTES) },
        );
        courier.send(full).or_else(|mpsc::SendError(block)| block.write())
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = bytes.len().min(BLOCK_BYTES - self.block.len());
        self.block.bytes.extend_from_slice(&bytes[..count]);
        if self.block.len() == BLOCK_BYTES {
            self.end_block()?;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
