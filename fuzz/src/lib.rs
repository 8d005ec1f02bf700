//! What the fuzz targets share.

pub mod host;
pub mod judge;
pub mod mutate;
pub mod reader;
pub mod replies;
pub mod settings;
pub mod tape;

/// Stands between the sections of a snapshot in place of their lengths, which few mutations keep true.
pub const SECTION_BREAK: u8 = 0xfe;
