# @BANNER@
# Source this in Vivado to add the Verilog to the open project or design.
foreach pulsegate_source {
@TCL_SOURCES@
} {
    read_verilog [list [file normalize [file join [file dirname [info script]] .. $pulsegate_source]]]
}
