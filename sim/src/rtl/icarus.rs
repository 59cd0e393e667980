//! The emitted Verilog in Icarus, which exchanges one line of hex with the bench each cycle.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use pulsegate_hdl::SourceFile;

use super::{RtlError, Wrapper, hex};
use crate::tool::{Tool, folder_with};

const COMPILER: Tool = Tool::named("iverilog");
const RUNTIME: Tool = COMPILER.beside("vvp");
const COMPILE: &str = "-g2001 -s exchange -o model";

pub(super) struct Icarus {
    process: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
    _folder: tempfile::TempDir,
}

impl Icarus {
    pub fn start(mut sources: Vec<SourceFile>, words: [usize; 2]) -> Result<Self, RtlError> {
        sources.push(SourceFile::new("exchange.v", exchange(words)));
        let folder = folder_with(&sources)?;
        let names = sources.iter().map(|file| file.name.as_str());
        COMPILER.run(folder.path(), COMPILE.split(' ').chain(names))?;
        let mut process = Command::new(RUNTIME.name)
            .current_dir(&folder)
            .args(["-n", "model"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| RUNTIME.not_started(error))?;
        let pipes = process.stdin.take().zip(process.stdout.take());
        let (requests, answers) = pipes.expect("both were piped");
        Ok(Self {
            process,
            requests,
            answers: BufReader::new(answers),
            _folder: folder,
        })
    }

    fn exchange(&mut self, inputs: &[u64]) -> io::Result<String> {
        self.requests.write_all((hex(inputs) + "\n").as_bytes())?;
        let mut answer = String::new();
        match self.answers.read_line(&mut answer)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(answer),
        }
    }
}

impl Wrapper for Icarus {
    fn tick(&mut self, inputs: &[u64], outputs: &mut [u64]) -> Result<(), RtlError> {
        let answer = self
            .exchange(inputs)
            .map_err(|source| RtlError::io("talking to `vvp`", source))?;
        for (index, word) in outputs.iter_mut().rev().enumerate() {
            let known = answer
                .get(16 * index..16 * (index + 1))
                .and_then(|hex| u64::from_str_radix(hex, 16).ok());
            *word = known.ok_or_else(|| {
                RtlError::Protocol(format!("drives unknown bits: {}", answer.trim()))
            })?;
        }
        Ok(())
    }
}

impl Drop for Icarus {
    fn drop(&mut self) {
        // It may have ended already, which is as good.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn exchange(words: [usize; 2]) -> String {
    let [inputs, outputs] = words.map(|words| 64 * words);
    format!(
        r#"module exchange;
    localparam STDIN = 32'h8000_0000;
    reg clock;
    reg [{inputs}-1:0] i;
    wire [{outputs}-1:0] o;
    wrapper wrapper (.clock(clock), .i(i), .o(o));
    initial begin
        #1 while ($fscanf(STDIN, "%h", i) == 1) begin
            clock = 0;
            #1 clock = 1;
            #1 $display("%h", o);
            $fflush;
        end
        $finish;
    end
endmodule
"#
    )
}
