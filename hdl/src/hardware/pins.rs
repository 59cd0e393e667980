//! The top module's pins, as a simulator's user sees them.

/// What is driven into the top module during one cycle.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InputPins {
    /// The opposite of `aresetn`.
    pub reset: bool,
    pub stream_valid: bool,
    pub stream_data: Vec<u64>,
    pub stream_last: bool,
    pub result_ready: bool,
    pub write_address_valid: bool,
    pub write_address: u32,
    pub write_data_valid: bool,
    pub write_data: u32,
    pub write_strobes: u8,
    pub write_response_ready: bool,
    pub read_address_valid: bool,
    pub read_address: u32,
    pub read_data_ready: bool,
}

/// What the top module drives. It depends on earlier cycles' inputs only.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OutputPins {
    pub stream_ready: bool,
    pub result_valid: bool,
    pub result_data: Vec<u64>,
    pub result_last: bool,
    pub write_address_ready: bool,
    pub write_data_ready: bool,
    pub write_response_valid: bool,
    pub write_failed: bool,
    pub read_address_ready: bool,
    pub read_data_valid: bool,
    pub read_data: u32,
    pub read_failed: bool,
}
