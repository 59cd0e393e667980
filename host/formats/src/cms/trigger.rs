//! An event's time and whole number, from the trigger's fragment.

use pulsegate_kernels::Event;

use super::slink::Piece;

/// The global trigger of Run 1.
const GLOBAL_TRIGGER: u16 = 812;
const TCDS: u16 = 1024;

/// Takes what the container left out from the fragments that `is_sound`.
pub(super) fn complete(
    event: &mut Event,
    pieces: &[Piece],
    mut is_sound: impl FnMut(&Piece) -> bool,
) {
    let mut word = |fed, at: usize| {
        let piece = pieces.iter().find(|piece| piece.fed == Some(fed))?;
        // The trailer holds neither.
        let (word, _) = piece.bytes.get(at..at + 16)?.split_first_chunk()?;
        is_sound(piece).then(|| u64::from_le_bytes(*word))
    };
    if event.time.is_none() {
        let is_time = |time: &u64| time >> 32 != 0 && (*time as u32) < 1_000_000;
        event.time =
            (word(TCDS, 360).filter(is_time)).or_else(|| word(GLOBAL_TRIGGER, 24).filter(is_time));
    }
    // An FRD header has the lower 32 bits.
    let whole = word(TCDS, 96).filter(|&number| u64::from(number as u32) == event.number);
    event.number = whole.unwrap_or(event.number);
}
