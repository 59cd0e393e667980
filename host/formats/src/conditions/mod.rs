//! Conditions folders: what each file in one is, and which files hold for which event.

mod calendar;
mod catalogue;
mod folder;
mod intervals;
mod keyed;
mod layer;
mod names;
mod validity;

pub use calendar::{Calendar, Set};
pub(crate) use catalogue::Catalogue;
pub use folder::{Folder, Inventory};
pub(crate) use keyed::{Keyed, about};
pub use layer::Exceptions;
pub(crate) use layer::{Entry, Layer};
pub(crate) use names::{Known, Role};
pub use names::{Tables, is_table_name};
