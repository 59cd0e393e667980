//! The names that generated source cannot have.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::{Design, Error};

/// Tools read Verilog as SystemVerilog unless told otherwise, so these are the keywords of both.
const VERILOG_KEYWORDS: &str = "\
    accept_on alias always always_comb always_ff always_latch and assert assign assume automatic \
    before begin bind bins binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle \
    checker class clocking cmos config const constraint context continue cover covergroup \
    coverpoint cross deassign default defparam design disable dist do edge else end endcase \
    endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface \
    endmodule endpackage endprimitive endprogram endproperty endsequence endspecify endtable \
    endtask enum event eventually expect export extends extern final first_match for force foreach \
    forever fork forkjoin function generate genvar global highz0 highz1 if iff ifnone ignore_bins \
    illegal_bins implements implies import incdir include initial inout input inside instance int \
    integer interconnect interface intersect join join_any join_none large let liblist library \
    local localparam logic longint macromodule matches medium modport module nand negedge nettype \
    new nexttime nmos nor noshowcancelled not notif0 notif1 null or output package packed \
    parameter pmos posedge primitive priority program property protected pull0 pull1 pulldown \
    pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase randsequence rcmos real \
    realtime ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 \
    s_always s_eventually s_nexttime s_until s_until_with scalared sequence shortint shortreal \
    showcancelled signed small soft solve specify specparam static string strong strong0 strong1 \
    struct super supply0 supply1 sync_accept_on sync_reject_on table tagged task this throughout \
    time timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior trireg type \
    typedef union unique unique0 unsigned until until_with untyped use uwire var vectored virtual \
    void wait wait_order wand weak weak0 weak1 while wildcard wire with within wor xnor xor";

/// Of C and of C++.
const C_KEYWORDS: &str = "\
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t char32_t \
    char8_t class co_await co_return co_yield compl concept const const_cast consteval constexpr \
    constinit continue decltype default delete do double dynamic_cast else enum explicit export \
    extern false float for friend goto if inline int long mutable namespace new noexcept not \
    not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires \
    restrict return short signed sizeof static static_assert static_cast struct switch template \
    this thread_local throw true try typedef typeid typename typeof union unsigned using virtual \
    void volatile wchar_t while xor xor_eq";

/// Icarus's own types, Verilator's outermost scope, and SystemVerilog's built-in package.
const SIMULATOR_WORDS: &str = "bool wone wreal TOP std";

/// The C libraries' headers that the generated sources include, directly or not.
const HEADERS: &str = include_str!("headers.txt");

/// What those headers, the C++ ones and AMD's declare outside any namespace. `tests/ip/test_names.py`
/// finds both lists with the compiler, and says what they lack.
const CPP_GLOBALS: &str = include_str!("cpp_globals.txt");

/// Verilator renames a module of 128 characters, and the longest suffix of ours has about 30.
const LONGEST: usize = 80;

/// For a signal inside a module. Verilator turns it into C++, and has three classes built in.
pub(crate) fn is_keyword(name: &str) -> bool {
    static ALL: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let classes = "mailbox process semaphore";
        let lists = [VERILOG_KEYWORDS, C_KEYWORDS, SIMULATOR_WORDS, classes];
        lists.into_iter().flat_map(str::split_whitespace).collect()
    });
    ALL.contains(name)
}

/// The letters and digits of any text, joined by single underscores, with a letter first.
pub(crate) fn identifier(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    let joined = Vec::from_iter(words.filter(|word| !word.is_empty())).join("_");
    match joined.starts_with(|c: char| c.is_ascii_alphabetic()) {
        true => joined,
        false => format!("n{joined}"),
    }
}

pub(crate) fn check_module(name: &str) -> Result<(), Error> {
    check(name, "a module name", "Verilog", VERILOG_KEYWORDS)?;
    // Verilator spells a double underscore with six characters.
    if name.len() + 4 * name.matches("__").count() > LONGEST {
        return Err(Error::Hardware(format!(
            "`{name}` is too long for a module name, which has at most {LONGEST} characters"
        )));
    }
    check_free(name, "a simulator", SIMULATOR_WORDS.split_whitespace())
}

/// For the name of a header, which hides another of that name from whatever is built with it.
pub(crate) fn check_header(name: &str) -> Result<(), Error> {
    check_free(name, "a system header", HEADERS.split_whitespace())
}

pub(crate) fn check_namespace(name: &str) -> Result<(), Error> {
    check(name, "a namespace", "C++", C_KEYWORDS)?;
    check_free(name, "C++ or its libraries", CPP_GLOBALS.split_whitespace())
}

/// Refuses a design's name if it is among those that `owner` has.
pub(crate) fn check_free<'a>(
    name: &str,
    owner: &str,
    taken: impl IntoIterator<Item = &'a str>,
) -> Result<(), Error> {
    match taken.into_iter().any(|other| other == name) {
        true => Err(Error::Hardware(format!(
            "the name `{name}` is taken by {owner}; choose another, such as `{name}_ip`"
        ))),
        false => Ok(()),
    }
}

/// The inputs become the fields of one struct, and the outputs those of another.
pub(crate) fn check_ports(design: &Design) -> Result<(), Error> {
    for (side, ports) in [("inputs", design.inputs()), ("outputs", design.outputs())] {
        let mut seen = HashSet::new();
        for name in ports.iter().map(|port| &port.name) {
            check(name, "a port name", "C or C++", C_KEYWORDS)?;
            if !seen.insert(name) {
                let design = design.name();
                return Err(Error::Hardware(format!(
                    "{design} has two {side} named `{name}`"
                )));
            }
        }
    }
    Ok(())
}

fn check(name: &str, role: &str, language: &str, keywords: &str) -> Result<(), Error> {
    let is_legal = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_legal {
        let rule = "a letter followed by letters, digits and underscores";
        return Err(Error::Hardware(format!(
            "`{name}` is not {role}, which is {rule}"
        )));
    }
    if keywords.split_whitespace().any(|keyword| keyword == name) {
        return Err(Error::Hardware(format!(
            "`{name}` is a {language} keyword, and not {role}"
        )));
    }
    Ok(())
}
