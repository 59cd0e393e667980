# @BANNER@
# Simulates and synthesises @TOP@_stream, and exports it for Vivado, in the current folder.
if {![info exists ::env(PART)] || $::env(PART) eq ""} {
    error "usage: PART=... vitis-run --mode hls --tcl stream.tcl"
}
set root [file dirname [file dirname [file normalize [info script]]]]
set flags "-std=c++14 -D@MACRO@_AP_INT -I[string map {{ } {\ }} [file join $root include]]"

open_project -reset @TOP@_stream
set_top @TOP@_stream
add_files [list [file join $root src @TOP@_stream.cpp]] -cflags $flags
add_files -tb [list [file join $root tb stream_tb.cpp]] -cflags $flags
open_solution -reset solution -flow_target vivado
set_part $::env(PART)
create_clock -period @PERIOD@ -name default
csim_design -argv [list [file join $root tb]]
csynth_design
export_design -format ip_catalog
exit
