use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::Table;

pub struct Pulsegate(pub Command);

/// The command with arguments that are separated by blanks.
pub fn pulsegate(arguments: &str) -> Pulsegate {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pulsegate"));
    command.env_remove("O2_ROOT");
    // Otherwise PoCL compiles each kernel a second time, for its work-group size.
    command.env("POCL_WORK_GROUP_SPECIALIZATION", "0");
    Pulsegate(command).args(arguments.split_whitespace())
}

impl Pulsegate {
    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.0.args(arguments);
        self
    }

    pub fn option(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.args([name.as_ref(), value.as_ref()])
    }

    pub fn inside(mut self, folder: &Path) -> Self {
        self.0.current_dir(folder);
        self
    }

    /// With all three streams piped.
    pub fn spawn(&mut self) -> Child {
        let command = self.0.stdin(Stdio::piped()).stdout(Stdio::piped());
        command.stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn feed(mut self, input: &[u8]) -> Finished {
        let mut child = self.spawn();
        let mut pipe = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // A command that refuses its input does not read all of it.
            scope.spawn(move || _ = pipe.write_all(input));
            child.wait_with_output().unwrap()
        });
        Finished {
            command: format!("{:?}", self.0),
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub fn finish(self) -> Finished {
        self.feed(&[])
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Finished {
        self.finish().with_status(&[status])
    }
}

pub struct Finished {
    pub command: String,
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn with_status(self, accepted: &[i32]) -> Self {
        let shown: String = self.stdout.chars().take(3000).collect();
        assert!(
            self.status.is_some_and(|status| accepted.contains(&status)),
            "{} gave {:?}, not {accepted:?}\n{}{shown}",
            self.command,
            self.status,
            self.stderr,
        );
        self
    }

    /// Standard error has this text, in either letter case.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let is_said = self.stderr.to_lowercase().contains(&text.to_lowercase());
        assert!(
            is_said,
            "{} did not say `{text}`:\n{}",
            self.command, self.stderr
        );
        self
    }

    /// The table without `run` and `lumi`.
    pub fn plain_table(&self) -> Table {
        self.table().without(&["run", "lumi"])
    }

    pub fn table(&self) -> Table {
        Table::parse(&self.stdout)
    }
}
