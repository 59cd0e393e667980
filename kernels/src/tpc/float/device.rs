//! The peak finder on an OpenCL device, with one work-item for each digit.

use std::sync::LazyLock;

use pulsegate_hdl::Offset;
use pulsegate_hdl::opencl::{Executor, Neighbourhood, Piece, Program, Routine, Step};
use rayon::prelude::*;

use super::layout::{NOISE_REACH, PEAK, PEAK_REACH, WIDTH};
use super::sweep::place;
use super::{Float, REACH, SCALES, SECTOR_SHIFT, generated, joined, line, passes};
use crate::Simd;
use crate::lanes::{Compress, Snippet, columns, pack_in_parallel, prefetch_far, with_set};
use crate::tpc::{Digit, MAX_ADC, Peak, TimeFrame};

/// A digit's second word: its place, a mark if its pad was found noisy in this frame, its sample.
const PLACE_SHIFT: u32 = 16;
const FOUND_NOISY: u32 = 1 << 15;

/// The digits among which one thread finds the peaks at a time.
const SHARE: usize = 4096;
/// Digits are asked for this many ahead of those being packed.
const AHEAD: usize = 256;

/// Applies a rule to the words that the cells around each item have in a column.
fn around<const N: usize>(
    rule: &Snippet<N, 1>,
    (pads, bins): (i32, i32),
    column: &str,
    result: [String; 1],
) -> String {
    let offsets: [_; N] = std::array::from_fn(|cell| Offset {
        cells: cell as i32 % (2 * pads + 1) - pads,
        lines: cell as i32 / (2 * pads + 1) - bins,
    });
    let cells = Neighbourhood::new(PLACE_SHIFT, offsets);
    cells.search() + &rule.call(offsets.map(|offset| cells.read(column, offset)), result)
}

/// Raise it when the kernels' results or the meaning of a word in their buffers change.
const REVISION: u64 = 1;

pub fn program() -> Program {
    let step = |name: &str, body| Step {
        name: name.into(),
        body,
    };
    let [line, word] = columns("input", 0);
    let scale = format!(
        "tables[{SCALES} + ({line} >> {SECTOR_SHIFT}) * {WIDTH} + ({word} >> {PLACE_SHIFT})]"
    );
    let inputs = [
        format!("{word} & {MAX_ADC}"),
        format!("{scale} | ({word} & {FOUND_NOISY}) << 16"),
    ];
    let charges = step(
        "tpc_charges",
        generated::QUANTISE.call(inputs, columns("scratch", 0)),
    );
    let peaks = step(
        "tpc_peaks",
        around(
            &generated::FIND,
            PEAK_REACH,
            "scratch",
            columns("scratch", 1),
        ),
    );
    let suppress = around(
        &generated::SUPPRESS,
        NOISE_REACH,
        "scratch + stride",
        columns("output", 0),
    );
    let noise = step(
        "tpc_noise",
        format!("output[item] = 0;\nif (scratch[stride + item] & {PEAK}) {{\n{suppress}}}"),
    );
    let routine = Routine {
        inputs: 2,
        scratch: 2,
        outputs: 1,
        steps: vec![charges, peaks, noise],
    };
    Program::new("tpc_float", REVISION, vec![routine])
}

pub fn find_peaks<E: Executor>(
    float: &Float,
    executor: &mut E,
    frames: &[TimeFrame],
) -> Result<Vec<Vec<Peak>>, E::Error> {
    let noisy: Vec<_> = frames
        .par_iter()
        .map(|frame| float.noisy_pads(frame))
        .collect();
    let cut = |(index, frame): (usize, &TimeFrame)| {
        let pieces = Piece::of_image(frame.digits(), line, REACH, executor.capacity(0));
        pieces.into_iter().map(move |piece| (piece, index))
    };
    let (pieces, owners): (Vec<_>, Vec<_>) = frames.iter().enumerate().flat_map(cut).unzip();
    let (mut packed, mut unpacked, mut shares) = (0, 0, vec![Vec::new(); frames.len()]);
    executor.run(
        0,
        &pieces,
        |piece, columns| {
            let (digits, noisy) = (
                frames[owners[packed]].digits(),
                noisy[owners[packed]].as_ref(),
            );
            pack_in_parallel(piece, columns, |first, [lines, words]| {
                let digits = &digits[first..][..lines.len()];
                for (digit, (line_word, word)) in
                    digits.iter().zip(lines.iter_mut().zip(&mut *words))
                {
                    prefetch_far(std::ptr::from_ref(digit).wrapping_add(AHEAD));
                    *line_word = line(digit);
                    *word = (place(digit.cell.pad) as u32) << PLACE_SHIFT | u32::from(digit.adc);
                }
                if let Some(noisy) = noisy {
                    for (digit, word) in digits.iter().zip(words) {
                        *word |= u32::from(noisy.contains(digit.cell.pad)) * FOUND_NOISY;
                    }
                }
            });
            packed += 1;
        },
        |piece, columns| {
            let digits = &frames[owners[unpacked]].digits()[piece.core.clone()];
            let words = columns[0][piece.core_rows()].par_chunks(SHARE);
            let own = digits.par_chunks(SHARE).zip(words).with_max_len(1);
            shares[owners[unpacked]]
                .par_extend(own.map(|(digits, words)| peaks_among(float.simd, digits, words)));
            unpacked += 1;
        },
    )?;
    Ok(shares.into_par_iter().map(joined).collect())
}

/// Of at most [`SHARE`] digits.
fn peaks_among(simd: Simd, digits: &[Digit], words: &[u32]) -> Vec<Peak> {
    static ROWS: LazyLock<[u32; SHARE]> = LazyLock::new(|| std::array::from_fn(|row| row as u32));
    let (all, mut rows) = (&ROWS[..words.len()], Vec::new());
    with_set!(simd, |set| set.extend_marked(&mut rows, all, words, PEAK));
    let rows = rows.into_iter().map(|row| row as usize);
    rows.map(|row| passes::peak(digits[row].cell, words[row]))
        .collect()
}
