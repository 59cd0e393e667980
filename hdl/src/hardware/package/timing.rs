//! What the data sheet says of time: the rate, the latency, and a diagram of both.

use crate::Hardware;

pub(super) fn rate(hardware: &Hardware) -> String {
    let design = hardware.design();
    let mut text = format!("One beat every {} cycle(s).", hardware.interval());
    for stage in design.stages.iter().filter(|own| own.body().is_some()) {
        text += &format!(
            " It is less if `{}` cannot keep up, which starts one pass every {} cycle(s), or if \
             the beats in flight reach their limit.",
            stage.name, stage.interval
        );
    }
    if let Some(sparse) = design.sparse() {
        text += &format!(
            " The list takes up to {} results a cycle. Where they come faster for long, it holds the input back.",
            sparse.units
        );
    }
    text
}

pub(super) fn latency(hardware: &Hardware) -> String {
    let (design, beats) = (hardware.design(), hardware.line_beats());
    let (cycles, (least, most)) = (hardware.latency(beats), hardware.stage_cycles());
    if design.interface().never_stall {
        let [least, usual] = hardware.datapath.paced_latencies(design);
        return format!(
            "Exactly {cycles} cycles from port to port, for every beat. The design key `latency` sets it: \
             the least is {least}, and from {usual} a swap costs no result."
        );
    }
    if least < most {
        return format!(
            "At least {cycles} cycles from port to port with one pass, and {} with the most. A beat also \
             waits for its turn in the loop and for earlier beats.",
            cycles + most - least
        );
    }
    let (ahead, held) = (design.lookahead_lines(), design.held_lines());
    if ahead + held == 0 {
        return format!("{cycles} cycles from port to port.");
    }
    let mut text = format!(
        "{cycles} cycles from port to port with lines of {beats} beats, also with frames back to back: \
         {} lines, and {} cycles. A frame that is offered after a pause may first wait for up to one line.",
        ahead + held,
        hardware.latency(0)
    );
    if held > 0 {
        text += &format!(
            " The screen holds {held} of those lines, or as few as its `last_line` says. A frame that is \
             shorter leaves sooner, and the next waits at the port until its first line has."
        );
    }
    if design.sparse().is_some() {
        text += " A result also waits for those before it in the list.";
    }
    text
}

/// Three beats at the full rate, and their earliest results.
pub(super) fn diagram(hardware: &Hardware) -> String {
    const NAMES: [&str; 3] = ["A", "B", "C"];
    let (interval, latency) = (
        u64::from(hardware.interval()),
        hardware.latency(hardware.line_beats()),
    );
    let starts = [0, latency];
    let busy = starts
        .iter()
        .flat_map(|start| (0..3).map(move |beat| start + beat * interval));
    let cycles = std::collections::BTreeSet::from_iter(busy.flat_map(|cycle| [cycle, cycle + 1]));
    // `None` stands for the cycles that are left out.
    let column = |&cycle: &u64| {
        [Some(cycle)]
            .into_iter()
            .chain((!cycles.contains(&(cycle + 1))).then_some(None))
    };
    let columns = Vec::from_iter(cycles.iter().flat_map(column));
    let width = (latency + 3 * interval).to_string().len().max(3) + 1;
    let row = |name: &str, cell: &dyn Fn(Option<u64>) -> String| {
        let padded = |&cycle| format!("{:^width$}", cell(cycle));
        let cells = String::from_iter(columns.iter().map(padded));
        format!("{name:14} {cells}").trim_end().to_owned()
    };
    let level = |is_high: bool| if is_high { "‾" } else { "_" }.repeat(width);
    let mut rows = vec![row("cycle", &|cycle| {
        cycle.map_or("...".into(), |cycle| cycle.to_string())
    })];
    for (bus, start) in ["s_axis", "m_axis"].into_iter().zip(starts) {
        let beat =
            |cycle: Option<u64>| (0..3).find(|&beat| cycle == Some(start + beat as u64 * interval));
        rows.push(row(&format!("{bus}_tvalid"), &|cycle| {
            level(beat(cycle).is_some())
        }));
        if !hardware.design().interface().never_stall {
            rows.push(row(&format!("{bus}_tready"), &|_| level(true)));
        }
        let data =
            |cycle| beat(cycle).map_or(String::new(), |beat: usize| format!("<{}>", NAMES[beat]));
        rows.push(row(&format!("{bus}_tdata"), &data));
    }
    rows.join("\n")
}
