//! A faulty graph is refused, with its source line and the numbers. So are bad names and tables.

use pulsegate_hdl::opencl::Offload;
use pulsegate_hdl::{
    Builder, Contents, Design, Format, Framing, Hardware, Iteration, Pass, Stream,
};

const WORD: Format = Format::signed(40, 8);

/// The message, after checking that it names the line `lines_up` above the call.
#[track_caller]
fn fault(graph: Builder, lines_up: u32) -> String {
    let place = format!(
        "{}:{}: ",
        file!(),
        std::panic::Location::caller().line() - lines_up
    );
    let message = graph.finish().unwrap_err().to_string();
    message
        .strip_prefix(&place)
        .unwrap_or_else(|| panic!("`{message}` is not at {place}"))
        .into()
}

#[test]
fn product_too_wide() {
    let graph = Builder::for_items("test", "map", 1);
    let (a, b) = (graph.input("a", WORD, ""), graph.input("b", WORD, ""));
    let _ = a * b;
    let message = fault(graph, 1);
    assert_eq!(message, "this prod needs 80 bits, and 64 is the most");
}

#[test]
fn narrowing_that_is_not_proven() {
    let graph = Builder::for_items("test", "map", 1);
    let a = graph.input("a", WORD, "");
    graph.output("twice", WORD, "", a + a);
    let message = fault(graph, 1);
    assert_eq!(message, "`twice` needs I33F8, which does not fit I32F8");
}

#[test]
fn fraction_bits_are_not_dropped_unasked() {
    let graph = Builder::for_items("test", "map", 1);
    graph.input("a", WORD, "").fit(Format::signed(64, 7));
    let message = fault(graph, 1);
    assert_eq!(message, "`a` needs I32F8, which does not fit I57F7");
}

#[test]
fn saturation_that_nobody_sees() {
    let graph = Builder::for_items("test", "map", 1);
    graph.input("a", WORD, "").saturate(Format::signed(8, 0));
    let message = fault(graph, 1);
    assert_eq!(
        message,
        "this value may saturate, and its stage never takes the flag"
    );
}

#[test]
fn row_beyond_a_table() {
    let graph = Builder::for_items("test", "map", 1);
    let column = graph.column(graph.table("gains", 200), "gain", WORD, "");
    graph.read(column, graph.input("row", Format::unsigned(8, 0), ""));
    let message = fault(graph, 1);
    assert_eq!(
        message,
        "this row may be 0 to 255, and table `gains` has 200 rows"
    );
}

#[test]
fn value_that_escapes_a_pass() {
    let graph = Builder::for_items("test", "map", 1);
    let a = graph.input("a", WORD, "");
    let (state, skip) = (vec![("x".into(), WORD, a)], a.lt(0));
    let iteration = Iteration {
        name: "pass",
        then: "end",
        interval: 1,
        cap: 4,
        slots: 8,
        state,
        skip,
    };
    let mut escaped = a;
    graph.iterate(iteration, |state| {
        escaped = state[0] + 1;
        Pass {
            next: state.to_vec(),
            done: skip,
        }
    });
    let _ = escaped + a;
    let message = fault(graph, 1);
    assert_eq!(
        message,
        "a value of a pass is used outside it; make it part of the state"
    );
}

#[test]
fn window_that_fills_an_empty_cell() {
    let graph = Builder::for_image("test", "map", 4, 8);
    let charge = graph.input("charge", Format::unsigned(8, 0), "");
    graph.window("blur");
    let blurred = charge + charge.at(1, 0);
    graph.output("blurred", Format::unsigned(16, 0), "", blurred);
    let message = fault(graph, 2);
    assert_eq!(message, "`blurred` is not proven to be 0 in an empty cell");
}

/// Copies its one input to each output, and has a table for each size.
fn wires(outputs: &[&str], tables: &[usize]) -> Design {
    let graph = Builder::for_items("test", "map", 1);
    let a = graph.input("a", WORD, "");
    for &rows in tables {
        graph.column(graph.table("gains", rows), "gain", WORD, "");
    }
    for name in outputs {
        graph.output(name, WORD, "", a + 0);
    }
    graph.finish().unwrap()
}

#[test]
fn keywords_as_the_top_name() {
    let hardware = Hardware::new(wires(&["b"], &[]).into()).unwrap();
    assert_eq!(
        hardware.verilog("priority").unwrap_err().to_string(),
        "`priority` is a Verilog keyword, and not a module name"
    );
    assert_eq!(
        hardware.hls("float").unwrap_err().to_string(),
        "`float` is a C++ keyword, and not a namespace"
    );
    assert!(hardware.package("float").is_ok() && hardware.hls("floating").is_ok());
}

#[test]
fn top_names_that_would_not_build() {
    let hardware = Hardware::new(wires(&["b"], &[]).into()).unwrap();
    let program = Offload::new(wires(&["b"], &[]).into());
    let kernel = &program.program().routines()[0].steps[0].name;
    for (name, owner) in [
        ("wreal", "a simulator"),
        ("TOP", "a simulator"),
        ("stdint", "a system header"),
        (kernel, "one of the design's Vitis kernels"),
        ("aclk", "a signal of the top module"),
        ("okay", "a signal of the top module"),
        ("intake_in_ready", "a signal of the top module"),
    ] {
        assert_eq!(
            hardware.package(name).unwrap_err().to_string(),
            format!("the name `{name}` is taken by {owner}; choose another, such as `{name}_ip`")
        );
    }
    for name in ["main", "exp", "y0", "hls", "EOF", "features", kernel] {
        let message = hardware.hls(name).unwrap_err().to_string();
        assert!(message.contains("is taken by"), "{message}");
    }
    for name in ["x".repeat(81), "x__".repeat(12)] {
        let message = hardware.package(&name).unwrap_err().to_string();
        assert!(message.contains("too long"), "{message}");
    }
    assert!(hardware.package("main").is_ok());
}

#[test]
fn ports_that_no_struct_can_have() {
    for (outputs, message) in [
        (["b", "b"], "test has two outputs named `b`"),
        (
            ["a", "short"],
            "`short` is a C or C++ keyword, and not a port name",
        ),
        (
            ["a", "b c"],
            "`b c` is not a port name, which is a letter followed by letters, digits and underscores",
        ),
    ] {
        let hardware = Hardware::new(wires(&outputs, &[]).into()).unwrap();
        for files in [hardware.package("top"), hardware.hls("top")] {
            assert_eq!(files.unwrap_err().to_string(), message);
        }
    }
}

#[test]
fn contents_of_another_design() {
    let design = wires(&["b"], &[4]);
    let stream = Stream {
        columns: vec![vec![1]],
        framing: Framing::Items(vec![true]),
    };
    assert_eq!(stream.check(&design, &Contents::new(&design)), Ok(()));
    for tables in [&[][..], &[8], &[4, 4]] {
        let other = Contents::new(&wires(&["b"], tables));
        assert_eq!(
            stream.check(&design, &other).unwrap_err().to_string(),
            "input of test: its tables were made for another design"
        );
    }
}
