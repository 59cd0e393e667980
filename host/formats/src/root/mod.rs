//! The layers of a ROOT file that its readers share: keys, packed blocks, records and baskets.
//!
//! ROOT is big-endian.

mod basket;
mod blocks;
mod branches;
mod keys;
mod records;

pub(crate) use basket::Basket;
pub(crate) use blocks::{Codec, unpack};
pub(crate) use branches::{Branch, Branches, Listed};
pub(crate) use keys::{Hole, Key, RootFile, Scan};
pub(crate) use records::{Parsed, record, string, versioned_record};
