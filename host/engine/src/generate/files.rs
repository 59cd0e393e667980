//! Writes a generated folder's files.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use pulsegate_formats::write_file;

use crate::own_folder::OwnFolder;
use crate::{Error, Result};

pub(super) const CHANNEL_MAP: &str = "tables/channels.csv";

/// Writes (path, contents) pairs, whole or not at all.
pub(super) fn write(
    own: OwnFolder,
    files: impl IntoIterator<Item = (String, impl AsRef<[u8]>)>,
) -> Result<()> {
    own.write(|folder| {
        for (name, contents) in files {
            let path = folder.join(&name);
            let failed = |error| Error::io(path.display(), error);
            fs::create_dir_all(path.parent().unwrap_or(folder)).map_err(failed)?;
            write_file(&path, contents.as_ref())?;
            if name.ends_with(".sh") {
                fs::set_permissions(&path, Permissions::from_mode(0o755)).map_err(failed)?;
            }
        }
        Ok(())
    })
}
