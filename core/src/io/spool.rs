//! Gives a stream random access: in memory while it is small, and otherwise in a temporary file.

use std::io::{self, Write};
use std::sync::Arc;

use super::Data;
use super::data::Ending;
use super::{Environment, Lease};

pub(crate) const IN_MEMORY_BYTES: usize = 16 << 20;

pub(crate) struct Spool {
    environment: Arc<Environment>,
    memory: Vec<u8>,
    file: Option<std::fs::File>,
    len: u64,
    lease: Lease,
}

impl Spool {
    pub(crate) fn new(environment: &Arc<Environment>) -> Self {
        Self {
            environment: environment.clone(),
            memory: Vec::new(),
            file: None,
            len: 0,
            lease: environment.budget.lease(0),
        }
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    /// After an error, what was written before is still there.
    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.store(bytes).map_err(|error| {
            io::Error::other(format!("spooling to {}: {error}", self.environment.temp_dir.display()))
        })?;
        self.len += bytes.len() as u64;
        self.lease.resize(self.memory.capacity());
        Ok(())
    }

    fn store(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.file.is_none() && self.memory.len() + bytes.len() > IN_MEMORY_BYTES {
            let mut file = tempfile::tempfile_in(&self.environment.temp_dir)?;
            file.write_all(&self.memory)?;
            (self.file, self.memory) = (Some(file), Vec::new());
        }
        match &self.file {
            Some(file) => std::os::unix::fs::FileExt::write_all_at(file, bytes, self.len),
            None => self.memory.write_all(bytes),
        }
    }

    pub(crate) fn finish(self, ending: Ending) -> Data {
        match self.file {
            Some(file) => Data::spooled(&self.environment, file, self.len, ending),
            None => Data::in_memory(&self.environment, self.memory.into(), Some(self.lease), ending),
        }
    }
}
