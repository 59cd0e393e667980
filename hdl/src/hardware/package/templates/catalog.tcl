# @BANNER@
# Packages @TOP@ for the IP catalog. Add the current folder as an IP repository afterwards.
if {[llength $argv] != 1} {
    error "usage: vivado -mode batch -source package.tcl -tclargs PART"
}
set root [file dirname [file dirname [file normalize [info script]]]]

create_project -force packaging packaging -part [lindex $argv 0]
source [file join $root vivado sources.tcl]
set_property top @TOP@ [current_fileset]
update_compile_order -fileset sources_1

# Vivado infers the three AXI interfaces from the ports' names.
ipx::package_project -root_dir @TOP@ -vendor pulsegate -library ip -taxonomy /UserIP \
    -import_files -set_current true
set core [ipx::current_core]
foreach bus {s_axis m_axis s_axi} {
    ipx::associate_bus_interfaces -busif $bus -clock aclk $core
}
ipx::create_xgui_files $core
ipx::update_checksums $core
ipx::check_integrity $core
ipx::save_core $core
close_project -delete
