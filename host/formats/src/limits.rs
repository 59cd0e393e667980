//! The largest inputs that are read. Each is far above what the experiments produce.

/// Bytes in an FRD event's payload. A whole CMS event has about 2 MB.
pub const EVENT_BYTES: usize = 64 << 20;
/// Bytes in a line of text.
pub const LINE_BYTES: usize = 64 << 10;
/// Rows in a table that is held in memory. The TPC's gain map has 524,160.
pub const TABLE_ROWS: u64 = 1 << 24;
/// Bytes in a TOML file.
pub const TOML_BYTES: usize = 4 << 20;
/// Digits in one time frame.
pub const FRAME_DIGITS: usize = 1 << 28;
