//! The top module's ports, and the wrapper that gives them where the shell's own differ.

use crate::hardware::lower::Datapath;
use crate::hardware::modules::{Library, Module, Port, declaration, instance, source_line};
use crate::template::lines;

pub(in crate::hardware) fn top_ports(datapath: &Datapath) -> Vec<Port> {
    let mut ports = vec![Port::input("aclk", 1), Port::input("aresetn", 1)];
    // A channel's ready goes against the rest. A port of no bits is left out.
    let mut channel = |prefix: &str, is_input: bool, roles: &[(&str, u32)]| {
        for &(role, bits) in roles.iter().filter(|(_, bits)| *bits > 0) {
            let name = format!("{prefix}{role}");
            ports.push(match is_input != (role == "ready") {
                true => Port::input(&name, bits),
                false => Port::output(&name, bits),
            });
        }
    };
    let streams = [
        ("s_axis_t", true, &datapath.input),
        ("m_axis_t", false, &datapath.output),
    ];
    for (prefix, is_input, beat) in streams {
        let handshake = [("valid", 1), ("ready", datapath.latency.is_none().into())];
        let payload = [
            ("data", beat.bits()),
            ("last", 1),
            ("user", beat.user_bits()),
        ];
        channel(prefix, is_input, &[&handshake[..], &payload].concat());
    }
    let (valid, ready) = (("valid", 1), ("ready", 1));
    let (address, data, response) = (("addr", datapath.addresses.bits), ("data", 32), ("resp", 2));
    channel("s_axi_aw", true, &[valid, ready, address]);
    channel("s_axi_w", true, &[valid, ready, data, ("strb", 4)]);
    channel("s_axi_b", false, &[valid, ready, response]);
    channel("s_axi_ar", true, &[valid, ready, address]);
    channel("s_axi_r", false, &[valid, ready, data, response]);
    ports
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
    let is_passed = |port: &&Port| !port.name.ends_with("tuser") && !port.name.ends_with("tdata");
    let passed = ports.iter().filter(is_passed).map(Port::passed_on);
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
    let names = ports.iter().map(|port| port.name.clone());
    let names = Vec::from_iter(names.chain(wires.iter().map(|&(name, _)| name.into())));
    library.add(Module {
        name: String::new(),
        header: format!("{}\n{}", super::TOP_SENTENCE, source_line(file!())),
        ports,
        body,
    });
    names
}
