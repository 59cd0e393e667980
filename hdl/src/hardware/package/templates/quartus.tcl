# @BANNER@
# Compiles @TOP@ alone, as a project in the current folder. Its .sta.rpt has the Fmax.
load_package device
load_package flow
if {[llength $quartus(args)] != 1} {
    error "usage: quartus_sh -t build.tcl DEVICE"
}
set device [lindex $quartus(args) 0]
set root [file dirname [file dirname [file normalize [info script]]]]

project_new -overwrite @TOP@
set_global_assignment -name FAMILY [lindex [get_part_info -family $device] 0]
set_global_assignment -name DEVICE $device
set_global_assignment -name TOP_LEVEL_ENTITY @TOP@
set_global_assignment -name QIP_FILE [file join $root quartus @TOP@.qip]
set_global_assignment -name SDC_FILE [file join $root constraints @TOP@.sdc]
# The streams are wider than most packages have pins.
foreach ports {aresetn s_axis_* m_axis_* s_axi_*} {
    set_instance_assignment -name VIRTUAL_PIN ON -to $ports
}
export_assignments
execute_flow -compile
project_close
