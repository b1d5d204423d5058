//! Who ran what and when, and what a source's bytes are known by.

/// Who ran what and when. Each is `None` where the format cannot say.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Provenance {
    /// When the run began, in microseconds since the Unix epoch.
    pub started: Option<i64>,
    /// The user's name, or else the user's number in digits.
    pub user: Option<String>,
    /// The user's number.
    pub uid: Option<i64>,
    /// The scheduler's job id.
    pub job: Option<i64>,
    /// The executable's base name.
    pub program: Option<String>,
}

impl Provenance {
    /// Takes the program from the path of its executable.
    pub fn set_executable(&mut self, path: &str) {
        self.program = path.rsplit('/').next().filter(|name| !name.is_empty()).map(str::to_owned);
    }
}

/// Hashes of parts of a source, by which a copy that is cut or lacks files can be told from another source.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marks {
    /// The size of all its files, with their compression undone.
    pub bytes: u64,
    /// One for each file's content, from the largest down.
    pub files: Vec<i64>,
    /// One for each block of a file that ends at a power of two. The largest file's last block is first.
    pub blocks: Vec<i64>,
    /// Whether every compression and archive around it was intact.
    pub is_unpacked_whole: bool,
    /// Whether its format can take a cut file for a whole one.
    pub may_hide_cuts: bool,
}
