//! Columns as a tree in a ROOT file.
//!
//! `oxyroot` pulls its rows and needs a file that it can seek in, so it works on a thread of its
//! own and in a temporary file.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, UInt16Type, UInt32Type, UInt64Type};
use arrow_array::{ArrayRef, RecordBatch};
use oxyroot::{RootFile, WriterTree};
use tempfile::NamedTempFile;

use super::columns::Kind;
use super::{ColumnFile, Field, Layout};
use crate::columnar::TREE;
use crate::root::RootFile as Keys;
use crate::seekable::Seekable;
use crate::{Error, Output, Result};

/// `oxyroot` writes 32-bit file offsets, and numbers a branch's 32 kB baskets in 16 bits.
const MOST_FILE_BYTES: u64 = 1_900_000_000;
const MOST_BRANCH_BYTES: usize = 900_000_000;

struct Root {
    name: String,
    metadata: String,
    branches: Vec<Branch>,
    writer: JoinHandle<Result<(), String>>,
    temporary: NamedTempFile,
    output: Output,
}

struct Branch {
    sender: SyncSender<ArrayRef>,
    bytes: usize,
}

pub(super) fn create(
    output: Output,
    name: String,
    fields: &[Field],
    layout: Layout,
) -> Result<Box<dyn ColumnFile>> {
    let metadata = layout
        .metadata()
        .into_iter()
        .map(|(key, value)| format!("{key}={value}"));
    let metadata = Vec::from_iter(metadata).join(" ");
    // The path is long enough for the metadata to take its place.
    let temporary = NamedTempFile::with_prefix(&metadata).map_err(Error::temporary)?;
    let channel = |&field| {
        let (sender, receiver) = sync_channel(1);
        (Branch { sender, bytes: 0 }, (field, receiver))
    };
    let (branches, sources) = fields.iter().map(channel).unzip();
    let path = temporary.path().to_owned();
    if path.to_str().is_none() {
        let cause = "the temporary folder's name must be UTF-8 for a ROOT file";
        return Err(Error::in_file(path.display(), cause));
    }
    Ok(Box::new(Root {
        name,
        metadata,
        branches,
        writer: std::thread::spawn(move || write_tree(&path, sources)),
        temporary,
        output,
    }))
}

fn write_tree(path: &Path, sources: Vec<(Field, Receiver<ArrayRef>)>) -> Result<(), String> {
    let mut file = RootFile::create(path).map_err(|error| error.to_string())?;
    let mut tree = WriterTree::new(TREE);
    for (Field { name, kind }, groups) in sources {
        macro_rules! branch {
            ($rows:expr) => {
                tree.new_branch(name, groups.into_iter().flat_map($rows))
            };
            ($type:ty, $gap:expr) => {
                branch!(|group| Vec::from_iter(
                    group
                        .as_primitive::<$type>()
                        .iter()
                        .map(|x| x.unwrap_or($gap))
                ))
            };
        }
        match kind {
            Kind::Integer => branch!(Int32Type, 0),
            Kind::Word => branch!(UInt32Type, 0),
            Kind::Long => branch!(UInt64Type, 0),
            Kind::Real => branch!(Float64Type, f64::NAN),
            Kind::Label | Kind::Status => {
                branch!(|group| Vec::from_iter(labels(&group).map(str::to_owned)))
            }
            // Readers do not know `oxyroot`'s vectors of integers, and a float holds 16 bits exactly.
            Kind::Samples => branch!(|group| {
                let floats = |list: ArrayRef| {
                    Vec::from_iter(
                        list.as_primitive::<UInt16Type>()
                            .values()
                            .iter()
                            .map(|&word| f32::from(word)),
                    )
                };
                Vec::from_iter(group.as_list::<i64>().iter().flatten().map(floats))
            }),
        }
    }
    let written = tree.write(&mut file).and_then(|()| file.close());
    written.map_err(|error| error.to_string())
}

/// `oxyroot` names a file after its path. That name gives way to the metadata, padded with blanks.
fn rename_inside(temporary: &NamedTempFile, metadata: &str) -> Result<()> {
    let path = temporary.path().as_os_str().as_encoded_bytes();
    let name = format!("{metadata:0$}", path.len());
    let handle = temporary.reopen().map_err(Error::temporary)?;
    let file = Keys::open(Seekable::copy("the temporary ROOT file", handle, None)?)?;
    let mut own = Vec::new();
    file.scan(|key| own.extend((key.name.as_bytes() == path).then_some(key)))?;
    for key in own {
        for at in memchr::memmem::find_iter(&file.file.read(key.offset, key.bytes as usize)?, path)
        {
            let written = temporary
                .as_file()
                .write_all_at(name.as_bytes(), key.offset + at as u64);
            written.map_err(Error::temporary)?;
        }
    }
    Ok(())
}

fn labels(column: &ArrayRef) -> impl Iterator<Item = &str> {
    let labels = column.as_any_dictionary();
    let texts = labels.values().as_string::<i32>();
    labels
        .normalized_keys()
        .into_iter()
        .map(|key| texts.value(key))
}

/// No less than the values take in their baskets.
fn stored_bytes(column: &ArrayRef) -> usize {
    match (
        column.data_type().primitive_width(),
        column.as_list_opt::<i64>(),
    ) {
        (Some(bytes), _) => bytes * column.len(),
        (_, Some(lists)) => 10 * column.len() + 4 * lists.values().len(),
        _ => labels(column).map(|label| label.len() + 5).sum(),
    }
}

impl ColumnFile for Root {
    fn write(&mut self, group: RecordBatch) -> Result<()> {
        let metadata = self.temporary.as_file().metadata();
        let mut is_full = metadata.map_err(Error::temporary)?.len() > MOST_FILE_BYTES;
        for (branch, column) in self.branches.iter_mut().zip(group.columns()) {
            branch.bytes += stored_bytes(column);
            is_full |= branch.bytes > MOST_BRANCH_BYTES;
        }
        if is_full {
            return Err(Error::Stopped(format!(
                "{}: too many rows for one ROOT file; write .parquet, or split the input",
                self.name
            )));
        }
        for (branch, column) in self.branches.iter().zip(group.columns()) {
            // If the writer has failed, `finish` says why.
            _ = branch.sender.send(column.clone());
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        drop(self.branches);
        let written = self.writer.join();
        let written = written.unwrap_or_else(|_| Err("the ROOT writer failed".to_owned()));
        written.map_err(|cause| {
            let temporary = self.temporary.path().display();
            Error::Stopped(format!("{}, by way of {temporary}: {cause}", self.name))
        })?;
        rename_inside(&self.temporary, &self.metadata)?;
        let mut file = BufReader::with_capacity(1 << 20, self.temporary.as_file());
        loop {
            let bytes = file.fill_buf().map_err(Error::temporary)?;
            let count = bytes.len();
            if count == 0 {
                return self.output.finish();
            }
            self.output.write(bytes)?;
            file.consume(count);
        }
    }
}
