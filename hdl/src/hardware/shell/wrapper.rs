//! The top module's ports, and the wrapper that gives them where the shell's own differ.

use crate::hardware::lower::Datapath;
use crate::hardware::modules::{Library, Module, Port, declaration, instance, source_line};
use crate::template::lines;

#[derive(Clone)]
pub(in crate::hardware) struct TopPort {
    pub name: String,
    pub is_input: bool,
    pub bits: u32,
}

impl TopPort {
    /// Its bus, and its role in that. The clock and the reset have none.
    pub fn parts(&self) -> Option<(&str, &str)> {
        self.name.rsplit_once('_')
    }

    pub fn declared(&self) -> Port {
        Port {
            kind: if self.is_input {
                "input  wire"
            } else {
                "output wire"
            },
            bits: self.bits,
            name: self.name.clone(),
            comment: String::new(),
        }
    }
}

pub(in crate::hardware) fn top_ports(datapath: &Datapath) -> Vec<TopPort> {
    let (address, ready) = (
        datapath.addresses.bits,
        u32::from(datapath.latency.is_none()),
    );
    let mut ports = vec![("aclk".into(), true, 1), ("aresetn".into(), true, 1)];
    for (bus, is_input, beat) in [
        ("s_axis", true, &datapath.input),
        ("m_axis", false, &datapath.output),
    ] {
        let roles = [
            ("tvalid", 1),
            ("tready", ready),
            ("tdata", beat.bits()),
            ("tlast", 1),
            ("tuser", beat.user_bits()),
        ];
        ports.extend(roles.map(|(role, bits)| {
            (
                format!("{bus}_{role}"),
                is_input != (role == "tready"),
                bits,
            )
        }));
    }
    let channels: [(_, _, &[_]); 5] = [
        ("aw", true, &[("addr", address)]),
        ("w", true, &[("data", 32), ("strb", 4)]),
        ("b", false, &[("resp", 2)]),
        ("ar", true, &[("addr", address)]),
        ("r", false, &[("data", 32), ("resp", 2)]),
    ];
    for (channel, is_input, payload) in channels {
        let roles = [("valid", 1), ("ready", 1)].iter().chain(payload);
        ports.extend(roles.map(|&(role, bits)| {
            (
                format!("s_axi_{channel}{role}"),
                is_input != (role == "ready"),
                bits,
            )
        }));
    }
    let port = |(name, is_input, bits)| {
        (bits > 0).then_some(TopPort {
            name,
            is_input,
            bits,
        })
    };
    ports.into_iter().filter_map(port).collect()
}

/// Adds the top module round the shell's, `core`. Gives the names of its signals.
pub(in crate::hardware) fn wrap(
    datapath: &Datapath,
    core: &str,
    library: &mut Library,
) -> Vec<String> {
    let (ports, input, output) = (top_ports(datapath), &datapath.input, &datapath.output);
    let beat = match (input.user_bits(), input.user_offset() - input.bits()) {
        (0, _) => "s_axis_tdata".into(),
        (_, 0) => "{s_axis_tuser, s_axis_tdata}".into(),
        (_, gap) => format!("{{s_axis_tuser, {gap}'d0, s_axis_tdata}}"),
    };
    let is_passed =
        |port: &&TopPort| !port.name.ends_with("tuser") && !port.name.ends_with("tdata");
    let passed = ports
        .iter()
        .filter(is_passed)
        .map(|port| (port.name.clone(), port.name.clone()));
    let mut own = vec![("s_axis_tdata", beat), ("m_axis_tdata", "result".into())];
    let mut wires = vec![("result", output.whole_bits())];
    if datapath.latency.is_some() {
        own.extend([
            ("s_axis_tready", "is_ready".into()),
            ("m_axis_tready", "1'b1".into()),
        ]);
        wires.push(("is_ready", 1));
    }
    let connections =
        Vec::from_iter(passed.chain(own.into_iter().map(|(port, net)| (port.into(), net))));
    let body = format!(
        "{}\n\nassign m_axis_tdata = result[{}:0];\nassign m_axis_tuser = result[{}:{}];\n\n{}",
        lines(&wires, |&(name, bits)| declaration("wire", bits, name)
            + ";"),
        output.bits() - 1,
        output.whole_bits() - 1,
        output.user_offset(),
        instance(core, "core", &connections)
    );
    library.add(Module {
        name: String::new(),
        header: format!("{}\n{}", super::TOP_SENTENCE, source_line(file!())),
        ports: ports.iter().map(TopPort::declared).collect(),
        body,
    });
    let names = ports.into_iter().map(|port| port.name);
    names
        .chain(wires.iter().map(|&(name, _)| name.into()))
        .collect()
}
