# @BANNER@
# Builds @TOP@ out of context, writes reports to the current folder, and fails if timing does.
if {[llength $argv] != 1} {
    error "usage: vivado -mode batch -source build.tcl -tclargs PART"
}
set root [file dirname [file dirname [file normalize [info script]]]]

source [file join $root vivado sources.tcl]
read_xdc -mode out_of_context [list [file join $root constraints @TOP@.xdc]]
synth_design -mode out_of_context -top @TOP@ -part [lindex $argv 0]
opt_design
place_design
phys_opt_design
route_design
report_utilization -file utilization.rpt
report_timing_summary -file timing.rpt
write_checkpoint -force @TOP@.dcp

set slack [get_property SLACK [get_timing_paths -setup -max_paths 1]]
if {$slack < 0} {
    error "@TOP@ misses its clock of @PERIOD@ ns: the slack is $slack ns"
}
puts "@TOP@ meets its clock of @PERIOD@ ns: the slack is $slack ns"
