# @BANNER@
# A Platform Designer component. Add this folder to the IP search path.
package require -exact qsys 16.1

set_module_property NAME @TOP@
set_module_property DISPLAY_NAME @TOP@
set_module_property GROUP pulsegate
set_module_property VERSION 1.0
set_module_property DESCRIPTION "Fixed-point pipeline, design @HASH@"

foreach fileset {QUARTUS_SYNTH SIM_VERILOG} {
    add_fileset $fileset $fileset "" ""
    set_fileset_property $fileset TOP_LEVEL @TOP@_component
    add_fileset_file @TOP@_component.v VERILOG PATH @TOP@_component.v TOP_LEVEL_FILE
@FILES@
}

add_interface clock clock end
add_interface_port clock aclk clk Input 1

add_interface reset reset end
set_interface_property reset associatedClock clock
set_interface_property reset synchronousEdges BOTH
add_interface_port reset aresetn reset_n Input 1

foreach {bus kind side} {s_axis axi4stream end m_axis axi4stream start s_axi axi4lite end} {
    add_interface $bus $kind $side
    set_interface_property $bus associatedClock clock
    set_interface_property $bus associatedReset reset
}
@BUS_PORTS@
